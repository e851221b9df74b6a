package column

import (
	"math"
	"strings"
	"time"
)

// A DateOrder is the order of day and month in dates that end with the year. Dates that
// start with the year, or name their month, are read alike in any order but TimeOfDay.
type DateOrder string

// The orders.
const (
	YearFirst  DateOrder = "ymd"
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
	// TimeOfDay is for times without a date.
	TimeOfDay DateOrder = "time"
)

const secondsPerDay = 24 * 60 * 60

// FormatDate writes the value of a date or time in ISO 8601, to the second.
func FormatDate(x float64, order DateOrder) string {
	if order == TimeOfDay {
		return time.Unix(0, 0).UTC().Add(time.Duration(x * float64(time.Hour))).Round(time.Second).Format(time.TimeOnly)
	}
	day := time.UnixMilli(int64(x * secondsPerDay * 1000)).UTC().Round(time.Second)
	return strings.TrimSuffix(day.Format(time.DateTime), " 00:00:00")
}

// A dateScanner reads the parts of a date from the front of a cell. It is written by hand since
// time.Parse would have to try some fifty layouts on each cell.
type dateScanner struct{ rest string }

// parseDate returns days since 1970 in UTC, or hours for a time of day.
func parseDate(cell string, order DateOrder) (float64, bool) {
	s := dateScanner{cell}
	if order == TimeOfDay {
		seconds, ok := s.clock()
		return seconds / 3600, ok
	}
	year, month, day := s.threePairs(2, '-')
	if century := twoDigits(cell); day >= 0 && century >= 0 {
		year += 100 * century
	} else {
		s.rest = cell
		year, month, day = s.calendar(order)
	}
	if year < 1000 || month < 1 || month > 12 || day < 1 || day > 31 {
		return 0, false
	}
	first := firstOfMonth(year, month)
	if day > 28 && first+day > firstOfMonth(year, month+1) {
		return 0, false
	}
	days := float64(first + day - 1)
	if s.rest == "" {
		return days, true
	}
	for s.rest != "" && (s.rest[0] == 'T' || s.rest[0] == ' ' || s.rest[0] == ',') {
		s.rest = s.rest[1:]
	}
	seconds, ok := s.clock()
	return days + seconds/secondsPerDay, ok
}

// firstOfMonth returns days since 1970, for a month from 1 to 13, in a third of the time of [time.Date].
// Its years start in March, so that a leap day comes last.
func firstOfMonth(year, month int) int {
	const daysTo1970 = 719_468
	months := uint(12*year + month - 3)
	years, sinceMarch := months/12, months%12
	return int(365*years+years/4-years/100+years/400+(153*sinceMarch+2)/5) - daysTo1970
}

// threePairs is the quick way to read ISO 8601: it takes 24-03-05 or 09:30:00 from an offset. If they are not there,
// it takes nothing and c is negative.
func (s *dateScanner) threePairs(at int, separator byte) (a, b, c int) {
	if len(s.rest) < at+8 {
		return 0, 0, -1
	}
	text, rest := s.rest[at:at+8], s.rest[at+8:]
	a, b, c = twoDigits(text), twoDigits(text[3:]), twoDigits(text[6:])
	if a|b|c < 0 || text[2] != separator || text[5] != separator || rest != "" && rest[0]-'0' <= 9 {
		return 0, 0, -1
	}
	s.rest = rest
	return a, b, c
}

// twoDigits returns the number that a text starts with, or -1.
func twoDigits(text string) int {
	if len(text) < 2 || text[0]-'0' > 9 || text[1]-'0' > 9 {
		return -1
	}
	return 10*int(text[0]-'0') + int(text[1]-'0')
}

// calendar returns a year of 0 if there is no date.
func (s *dateScanner) calendar(order DateOrder) (year, month, day int) {
	first, digits := s.digits()
	if digits == 0 { // Jan 5, 2024 or Jan 2024
		month = s.month()
		s.take(" -")
		if day, digits = s.digits(); digits == 4 {
			return day, month, 1
		}
		s.take(",")
		s.take(" -")
		return s.year(false), month, day
	}
	separator := s.take("-/. ")
	month = s.month()
	if month > 0 && digits <= 2 { // 5 Jan 2024
		s.take("-/ ")
		return s.year(true), month, first
	}
	second, secondDigits := s.digits()
	switch {
	case separator == 0 || separator == ' ' || secondDigits == 0 || secondDigits > 2 || digits == 3 || digits > 4:
		return 0, 0, 0
	case digits == 4 && separator == '-' && secondDigits == 2 && s.rest == "":
		return first, second, 1
	case s.take("-/.") != separator:
		return 0, 0, 0
	case digits == 4:
		if day, digits = s.digits(); digits <= 2 {
			return first, second, day
		}
	case order == DayFirst:
		return s.year(separator == '/'), second, first
	case order == MonthFirst:
		return s.year(separator == '/'), first, second
	}
	return 0, 0, 0
}

// year reads four digits or, if short is set, two, which are from 1969 to 2068 as in POSIX.
func (s *dateScanner) year(short bool) int {
	switch year, digits := s.digits(); {
	case digits == 4:
		return year
	case digits == 2 && short:
		return 1969 + (year+31)%100
	}
	return 0
}

// month reads an English name, whole or cut short, or returns 0.
func (s *dateScanner) month() int {
	n := 0
	for n < len(s.rest) && s.rest[n]|0x20-'a' < 26 {
		n++
	}
	for month := time.January; month <= time.December && n >= 3; month++ {
		if name := month.String(); n <= len(name) && strings.EqualFold(name[:n], s.rest[:n]) {
			s.rest = s.rest[n:]
			s.take(".")
			return int(month)
		}
	}
	return 0
}

// clock reads the rest as a time with any zone, and returns seconds since midnight in UTC.
func (s *dateScanner) clock() (seconds float64, ok bool) {
	hour, minute, second := s.threePairs(0, ':')
	if second < 0 {
		hour, minute, second = s.shortClock()
	}
	if hour < 0 || hour > 23 || minute > 59 || second > 60 {
		return 0, false
	}
	seconds = float64(max(second, 0))
	if second >= 0 && s.take(".,") != 0 {
		fraction, digits := s.digits()
		seconds += float64(fraction) / math.Pow10(digits)
	}
	if s.rest == "" {
		return seconds + float64(60*(60*hour+minute)), true
	}
	s.take(" ")
	if afternoon := strings.EqualFold(s.rest, "pm"); afternoon || strings.EqualFold(s.rest, "am") {
		hour, s.rest = hour%12, ""
		if afternoon {
			hour += 12
		}
	}
	offset, ok := s.zone()
	return seconds + float64(60*(60*hour+minute-offset)), ok
}

// shortClock reads 9:30 or 9:30:00. The second is -1 if there is none, and the hour if this is no time.
func (s *dateScanner) shortClock() (hour, minute, second int) {
	hour, hourDigits := s.digits()
	colon := s.take(":")
	minute, digits := s.digits()
	if hourDigits == 0 || colon == 0 || digits != 2 {
		return -1, 0, 0
	}
	if s.take(":") == 0 {
		return hour, minute, -1
	}
	if second, digits = s.digits(); digits != 2 {
		return -1, 0, 0
	}
	return hour, minute, second
}

// zone reads the rest as an offset from UTC, in minutes.
func (s *dateScanner) zone() (minutes int, ok bool) {
	sign := s.take("+-")
	if sign == 0 {
		return 0, s.rest == "" || s.rest == "Z" || s.rest == "UTC" || s.rest == "GMT"
	}
	hours, digits := s.digits()
	if digits == 4 {
		hours, minutes = hours/100, hours%100
	} else if s.take(":") != 0 {
		minutes, _ = s.digits()
	}
	minutes += 60 * hours
	if sign == '-' {
		minutes = -minutes
	}
	return minutes, s.rest == "" && (digits == 2 || digits == 4)
}

func (s *dateScanner) digits() (value, n int) {
	const most = 12
	for n < min(len(s.rest), most) && s.rest[n]-'0' <= 9 {
		value = 10*value + int(s.rest[n]-'0')
		n++
	}
	s.rest = s.rest[n:]
	return value, n
}

// take passes over the next byte and returns it, if it is one of some.
func (s *dateScanner) take(some string) byte {
	for i := 0; i < len(some) && s.rest != ""; i++ {
		if s.rest[0] == some[i] {
			s.rest = s.rest[1:]
			return some[i]
		}
	}
	return 0
}
