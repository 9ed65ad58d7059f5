package cube

import (
	"fmt"
	"time"
)

var retentionUnits = map[string]time.Duration{
	"s": time.Second, "min": time.Minute, "h": time.Hour, "d": 24 * time.Hour, "w": 7 * 24 * time.Hour,
}

// GetRetentionUnit returns the duration of a unit such as "d", or 0 if name is unknown.
func GetRetentionUnit(name string) time.Duration { return retentionUnits[name] }

// FormatRetention returns retention in cube file syntax, or "" for 0.
func FormatRetention(retention time.Duration) string {
	for _, unit := range []string{"d", "h", "min", "s"} {
		if length := retentionUnits[unit]; retention > 0 && retention%length == 0 {
			return fmt.Sprint(int64(retention/length), unit)
		}
	}
	return ""
}
