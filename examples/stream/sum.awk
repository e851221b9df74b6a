# Reduce or combine: add up the counts of each key. Joining "" keeps awk from comparing keys as numbers.
BEGIN { FS = OFS = "\t" }
NR > 1 && $1 "" != key { print key, sum; sum = 0 }
{ key = $1 ""; sum += $2 }
END { if (NR > 0) print key, sum }
