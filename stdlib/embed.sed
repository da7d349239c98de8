# Turns each line of a tsl script into a C string literal. A question mark is escaped so that it starts no trigraph.
s/[\\"?]/\\&/g
s/.*/    "&\\n"/
