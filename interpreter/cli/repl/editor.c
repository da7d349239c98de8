#include "interpreter/cli/repl/editor.h"

Editor editor;

bool editor_load(void) {
    static SharedObject library = TS_SHARED_OBJECT(READLINE);
    return TS_SHARED_BIND(&library, READLINE_SYMBOLS, &editor);
}
