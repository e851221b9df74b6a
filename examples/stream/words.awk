# Map: each word, in lower case, with a count of 1.
{ for (i = 1; i <= NF; i++) print tolower($i) "\t1" }
