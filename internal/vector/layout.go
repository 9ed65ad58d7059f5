package vector

import (
	"strings"
	"sync"
	"time"
)

// layoutParser tries a list of time.Parse layouts, starting with the last one that matched.
// No text parses differently under two layouts, so the order does not affect the result.
type layoutParser struct {
	listLayouts    func() []string
	lastMatchIndex int
}

// defaultLayouts are for text from appendNormalizedTime. None leaves the order of day and month ambiguous.
var defaultLayouts = sync.OnceValue(func() []string {
	list := []string{
		"20060102T150405Z07:00", "20060102T150405Z0700", "20060102T150405", "2006-01-02 15:04:05 -0700 MST",
		"Jan 2 15:04:05 2006", "Jan 2 15:04:05 MST 2006", "Jan 2 15:04:05 -0700 2006", "02/Jan/2006:15:04:05 -0700",
	}
	dates := []string{"2006-1-2", "2006/1/2", "2006.1.2", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2 2006", "January 2 2006"}
	for _, date := range dates {
		list = append(list, date)
		for _, clock := range []string{"T15:04:05", "T15:04", " 15:04:05", " 15:04", " 3:04:05 PM", " 3:04 PM", " 3:04:05PM", " 3:04PM"} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " GMT-0700", " GMT-07:00", " MST"} {
				list = append(list, date+clock+zone)
			}
		}
	}
	return list
})

func newLayoutParser(format string) layoutParser {
	if format == "" {
		return layoutParser{listLayouts: defaultLayouts}
	}
	list, _ := translateFormat(format) // empty if CheckFormat rejects the format: then no text parses
	return layoutParser{listLayouts: func() []string { return list }}
}

// noZone marks a parsed time that had no zone: no input can produce its 1-second offset.
var noZone = time.FixedZone("", 1)

func (l *layoutParser) parseTime(text string) (parsedTime, bool) {
	list := l.listLayouts()
	for attempt := range list {
		i := (l.lastMatchIndex + attempt) % len(list)
		t, err := time.ParseInLocation(list[i], text, noZone)
		if err != nil {
			continue
		}
		l.lastMatchIndex = i
		name, seconds := t.Zone()
		offset := int64(seconds) * Second
		// Package time treats an unknown abbreviation, such as CET, as UTC.
		known := name == "" || name == "UTC" || name == "GMT" || strings.Contains(list[i], "07")
		if known {
			return parsedTime{wallMicros: t.UnixMicro() + offset, offset: offset, hasOffset: t.Location() != noZone}, true
		}
	}
	return parsedTime{}, false
}
