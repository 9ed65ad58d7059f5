package cubefile

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFormatWithLiteralUTCNeedsTheUTCZone(t *testing.T) {
	for _, c := range []struct {
		format, zone string
		isValid      bool
	}{
		{"%FT%TZ", "Europe/Stockholm", false}, {"%FT%T.%fZ", "Europe/London", false}, {"%F %T UTC", "Africa/Lagos", false},
		{"%b %d %T GMT %Y", "Etc/GMT+5", false}, {"%FT%TZ", "UTC", true}, {"%FT%TZ", "Etc/UTC", true},
		{"%FT%T%z", "Europe/Stockholm", true}, {"%F %T %Z", "Europe/Stockholm", true}, {"%F %T GMT%z", "Europe/Stockholm", true},
	} {
		text := fmt.Sprintf("name: t\ncolumns: {ts: {type: timestamp, format: %q}}\ntime: {column: ts, zone: %s}\ndimensions: [day_start]", c.format, c.zone)
		if _, err := Parse("t.yaml", []byte(text)); c.isValid {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, "%z", c)
		}
	}
}
