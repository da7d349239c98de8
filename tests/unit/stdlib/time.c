// The calendar, and the short cuts of the `time` functions.
#include "interpreter/values/record.h"
#include "stdlib/time/functions.h"
#include "tensor/core/text/coded_text.h"
#include "tensor/graph/op.h"
#include "tests/unit/test.h"

static const Zone utc = {.name = "UTC"};

// Each start is more than an era of 400 years from the next, and the walk covers one.
TEST(each_day_follows_the_one_before) {
    static const int starts[] = {-TS_MAX_YEAR, -200, 1800, TS_MAX_YEAR - 401};
    ck_assert_int_eq(ts_days_from_date(1970, 1, 1), 0);
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
        int64_t days = ts_days_from_date(starts[i], 1, 1);
        int wrong = 0;
        for (int year = starts[i]; year <= starts[i] + 400; year++) {
            for (int month = 1; month <= 12; month++) {
                for (int day = 1; day <= ts_days_in_month(year, month); day++, days++) {
                    CivilTime date = ts_date_from_days(days);
                    wrong += date.year != year || date.month != month || date.day != day;
                    wrong += ts_days_from_date(year, month, day) != days;
                }
            }
        }
        ck_assert_int_eq(wrong, 0);
    }
}
END_TEST

TEST(the_farthest_times_fit_their_text) {
    char text[TS_TIME_TEXT_MAX];
    ts_format_time(text, INT64_MAX, false);
    ck_assert_str_eq(text, "+294247-01-10T04:00:54.775807Z");
    ts_format_time(text, INT64_MIN + 1, false);
    ck_assert_str_eq(text, "-290308-12-21T19:59:05.224193Z");
}
END_TEST

static Tensor *tmp_coded(const int32_t *codes, int64_t count) {
    static const char *const texts[] = {"01/02/2024", "oops", "01/13/2024", "13/01/2024"};
    Tensor *dictionary = ts_new(ts_strong(TS_STR), TS_SHAPE(4));
    for (int i = 0; i < 4; i++)
        ((String **)(void *)dictionary->data)[i] = ts_string_new(texts[i], strlen(texts[i]));
    return ts_tmp(ts_coded_text((TextCoding){dictionary, ts_from_data(ts_strong(TS_I32), TS_SHAPE(count), codes)}));
}

TEST(coded_text_is_parsed_by_the_entries_in_use) {
    TmpMark mark = ts_tmp_mark();
    Tensor *text = tmp_coded((int32_t[]){0, 2, 0}, 3);
    const Tensor *times = ts_tmp(ts_values(ts_tmp(time_parse(text, NULL, &utc))));
    ASSERT_OK(times);
    ck_assert(!ts_is_on_host(text));
    ck_assert_int_eq(ts_load_i64(TS_DATETIME, ts_element(times, 1)), ts_days_from_date(2024, 1, 13) * TS_DAY);
    ck_assert_int_eq(ts_load_i64(TS_DATETIME, ts_element(times, 2)), ts_days_from_date(2024, 1, 2) * TS_DAY);

    ck_assert_ptr_null(time_parse(tmp_coded((int32_t[]){3, 3, 3, 1, 1}, 5), NULL, &utc));
    ck_assert_ptr_nonnull(strstr(ts_error_message(), "\"oops\" (element 3)"));
    ts_tmp_end(mark, NULL);
}
END_TEST

TEST(a_part_is_found_only_if_it_is_used) {
    TmpMark mark = ts_tmp_mark();
    Value parts = time_parts(ts_tmp(ts_new_zeroed(ts_strong(TS_DATETIME), TS_SHAPE(2))), &utc);
    Tensor *year = record_find(parts.as.record, "year")->as.tensor;
    ASSERT_OK(ts_force(year));
    ck_assert_int_eq(ts_load_i64(TS_I64, ts_element(year, 1)), 1970);
    ck_assert(!ts_is_on_host(record_find(parts.as.record, "month")->as.tensor));
    value_release(parts);
    ts_tmp_end(mark, NULL);
}
END_TEST
