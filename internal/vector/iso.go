package vector

import "time"

// isoScanner is the fast path for RFC 3339 and close variants:
//
//	2026-03-01[T09:30[:15[.25]][Z|+02[[:]00]]]
type isoScanner struct {
	// The last date is cached, because consecutive events usually have the same date.
	date          [len(time.DateOnly)]byte
	midnight      int64
	hasCachedDate bool
}

func (s *isoScanner) scanTime(text []byte) (r parsedTime, ok bool) {
	const dateLength = len(s.date)
	if len(text) < dateLength {
		return r, false
	}
	if date := [dateLength]byte(text); (date != s.date || !s.hasCachedDate) && !s.cacheDate(date) {
		return r, false
	}
	if len(text) == dateLength {
		return parsedTime{wallMicros: s.midnight}, true
	}
	if c := text[dateLength]; c != 'T' && c != ' ' && c != 't' {
		return r, false
	}
	clock, rest, ok := scanClock(text[dateLength+1:])
	r = parsedTime{wallMicros: s.midnight + clock, hasOffset: len(rest) > 0}
	if ok && r.hasOffset && (len(rest) > 1 || rest[0]|0x20 != 'z') {
		r.offset, ok = scanOffset(rest)
	}
	return r, ok
}

func (s *isoScanner) cacheDate(date [len(time.DateOnly)]byte) bool {
	century, year, month, day := parseTwoDigits(date[0:]), parseTwoDigits(date[2:]), parseTwoDigits(date[5:]), parseTwoDigits(date[8:])
	if date[4] != '-' || date[7] != '-' || century > 99 || year > 99 || century+year == 0 || month < 1 || month > 12 {
		return false
	}
	midnight := time.Date(int(century*100+year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	if midnight.Day() != int(day) {
		return false
	}
	*s = isoScanner{date: date, midnight: midnight.UnixMicro(), hasCachedDate: true}
	return true
}

// scanClock truncates to microseconds. A leap second becomes the first second of the next minute.
func scanClock(text []byte) (micros int64, rest []byte, ok bool) {
	if len(text) < len("09:30") || text[2] != ':' {
		return 0, nil, false
	}
	hour, minute := parseTwoDigits(text), parseTwoDigits(text[3:])
	micros, rest, ok = hour*Hour+minute*Minute, text[5:], hour < 24 && minute < 60
	if len(rest) < len(":15") || rest[0] != ':' {
		return micros, rest, ok
	}
	second := parseTwoDigits(rest[1:])
	micros, rest, ok = micros+second*Second, rest[3:], ok && second <= 60
	if len(rest) == 0 || rest[0] != '.' && rest[0] != ',' {
		return micros, rest, ok
	}
	digits, rest := cutDigits(rest[1:])
	for i, c := range digits[:min(len(digits), 6)] {
		micros += int64(c-'0') * powersOfTen[5-i]
	}
	return micros, rest, ok && len(digits) > 0
}

func scanOffset(text []byte) (micros int64, ok bool) {
	var minutes int64
	switch {
	case len(text) == len("+02"):
	case len(text) == len("+0200"), len(text) == len("+02:00") && text[3] == ':':
		minutes = parseTwoDigits(text[len(text)-2:])
	default:
		return 0, false
	}
	hours := parseTwoDigits(text[1:])
	micros = hours*Hour + minutes*Minute
	if text[0] == '-' {
		micros = -micros
	}
	return micros, (text[0] == '+' || text[0] == '-') && hours < 24 && minutes < 60
}

// parseTwoDigits returns the number that text starts with, or 100 if it does not start with two digits.
func parseTwoDigits(text []byte) int64 {
	tens, ones := text[0]-'0', text[1]-'0'
	if tens > 9 || ones > 9 {
		return 100
	}
	return int64(tens*10 + ones)
}
