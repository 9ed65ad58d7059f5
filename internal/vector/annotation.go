package vector

import (
	"bytes"
	"strings"
	"time"
)

// parseAnnotated parses an RFC 3339 time with RFC 9557 suffixes, such as [Europe/Paris][u-ca=iso8601].
// The offset determines the instant. As the RFC requires, it fails if a suffix marked critical with
// "!" is unknown or contradicts the offset. A time with no offset is in the suffix's zone.
func (p *timeParser) parseAnnotated(text []byte) (r parsedTime, ok bool) {
	start := bytes.IndexByte(text, '[')
	if start < 0 || text[len(text)-1] != ']' {
		return r, false
	}
	if r, ok = p.iso.scanTime(text[:start]); !ok {
		return r, false
	}
	isUTC := text[start-1]|0x20 == 'z' || bytes.HasSuffix(text[:start], []byte("-00:00")) // consistent with any zone
	for suffix := range strings.SplitSeq(string(text[start+1:len(text)-1]), "][") {
		name, isCritical := strings.CutPrefix(suffix, "!")
		switch isTag := strings.Contains(name, "="); {
		case name == "" || strings.ContainsAny(name, "[]"):
			return r, false
		case isTag && isCritical && name != "u-ca=iso8601" && name != "u-ca=gregory":
			return r, false
		case isTag, r.hasOffset && !isCritical:
			continue
		}
		switch zone := p.loadZone(name); {
		case zone == nil, r.hasOffset && !isUTC && GetZoneOffset(r.wallMicros-r.offset, zone) != r.offset:
			return r, false
		case !r.hasOffset:
			r.offset, r.hasOffset = r.wallMicros-ResolveWallClock(r.wallMicros, zone), true
		}
	}
	return r, true
}

// loadZone returns the zone with a name or a fixed offset, or nil if there is none.
func (p *timeParser) loadZone(name string) *time.Location {
	const maxCachedZones = 1000
	if offset, ok := scanOffset([]byte(name)); ok {
		return time.FixedZone(name, int(offset/Second))
	}
	zone, isCached := p.zones[name]
	if !isCached && name != "Local" {
		if p.zones == nil || len(p.zones) == maxCachedZones {
			p.zones = map[string]*time.Location{}
		}
		zone, _ = time.LoadLocation(name) // nil after an error
		p.zones[name] = zone
	}
	return zone
}
