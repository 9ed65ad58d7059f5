package vector

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func newTestParser(t *testing.T, typeName string) Parser {
	parsed, err := ParseType(typeName)
	require.NoError(t, err)
	require.Equal(t, typeName, parsed.String())
	return Parser{Type: parsed}
}

// requireConversions checks the formatted result of each input. An expected value that starts with "!" is an error substring.
func requireConversions(t *testing.T, p Parser, expectedByInput map[string]string) {
	t.Helper()
	convert := p.NewConversion()
	for text, expected := range expectedByInput {
		word, err := convert([]byte(text))
		if cause, expectsError := strings.CutPrefix(expected, "!"); expectsError {
			require.ErrorContains(t, err, cause, text)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, expected, string(p.FormatWord(nil, word, p.Zone)), text)
	}
}

func TestNumbersAndBools(t *testing.T) {
	requireConversions(t, newTestParser(t, "int"), map[string]string{
		"3.0": "3", " +12 ": "12", "1e3": "1000", "-0": "0", "0e999999999999": "0", "1200e-2": "12",
		"9223372036854775807": "9223372036854775807", "-9223372036854775808": "-9223372036854775808",
		"9223372036854775808": "!out of range", "1e99999999999999999999": "!out of range", "1.5": "!whole", "1e-999999": "!whole",
		"": "!not a number", "-": "!not a number", ".": "!not a number", "1e": "!not a number", "0x1": "!not a number", "1.2.3": "!not a number",
	})
	requireConversions(t, newTestParser(t, "decimal(4,2)"), map[string]string{
		"1e-1": "0.10", "0.005": "0.01", "-0.005": "-0.01", "-0.0049": "0.00", ".5": "0.50", "5.": "5.00", "99.994": "99.99",
		"99.995": "!out of range for decimal(4,2)", "-100": "!out of range",
	})
	requireConversions(t, newTestParser(t, "float"), map[string]string{
		"0.1": "0.1", "-0.0": "0", "1e21": "1e+21", "123456789": "123456789", "1e999": "!out of range", "NaN": "!not a number", "inf": "!not a number",
	})
	requireConversions(t, newTestParser(t, "bool"), map[string]string{"TRUE": "true", "no": "false", "1": "true", "2": "!true or false", "": "!true or false"})
}

func TestDecimalsEqualExactArithmetic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	digits := func() string { return fmt.Sprintf("%019d", random.Int64()>>random.IntN(60))[random.IntN(19):] }
	for range 20_000 {
		text := []string{"", "-"}[random.IntN(2)] + digits() + []string{"", "." + digits()}[random.IntN(2)]
		if random.IntN(4) == 0 {
			text += fmt.Sprint("e", random.IntN(40)-20)
		}
		scale := random.IntN(8)
		exact, _ := new(big.Rat).SetString(text)
		expected, _ := new(big.Int).SetString(strings.Replace(exact.FloatString(scale), ".", "", 1), 10) // rounds half away from zero
		word, err := Parser{Type: Type{Decimal, MaxPrecision, uint8(scale)}}.ParseWord([]byte(text))
		if expected.CmpAbs(big.NewInt(1e18)) >= 0 {
			require.Error(t, err, text)
		} else {
			require.NoError(t, err, text)
			require.Equal(t, expected.Int64(), word, text)
		}
	}
}

func TestTimestampFormats(t *testing.T) {
	expectedByInput := map[string]string{
		"2020-06-05T09:32:14.2059999Z": "2020-06-05T09:32:14.205999Z", "1591349534.205": "2020-06-05T09:32:14.205Z",
		"2020-06-05": "2020-06-05T00:00:00Z", "2016-12-31T23:59:60Z": "2017-01-01T00:00:00Z", "-0.0000001": "!1990 to 2099",
		"03/04/2026 10:00": "!format", "2020-02-30T00:00:00Z": "!not a timestamp", "2020-06-05T25:00": "!not a timestamp",
		"2020-06-05 09:32 CET": "!not a timestamp", "0000-01-01": "!not a timestamp", "1e40": "!1990 to 2099",
		strings.Repeat("\x00", 10): "!not a timestamp",
	}
	for _, text := range []string{
		"2020-06-05t09:32:00z", "2020-06-05 09:32", "2020-06-05T11:32:00+0200", "2020-06-05 04:02:00-05:30", "2020-06-05 11:32+02",
		"2020-06-05 11:32:00 +02:00", "2020-06-05 09:32:00 UTC", "2020/6/5 9:32", "20200605T093200Z", " 5 Jun 2020 9:32 AM ",
		"Fri, 05 Jun 2020 09:32:00 GMT", "1591349520", "1591349520000", "1591349520000000", "1591349520000000000", "1.59134952e9",
	} {
		expectedByInput[text] = "2020-06-05T09:32:00Z"
	}
	requireConversions(t, newTestParser(t, "timestamp"), expectedByInput)
}

func TestZonesUnitsAndFormats(t *testing.T) {
	paris, err := time.LoadLocation("Europe/Paris")
	require.NoError(t, err)
	timestamp, date := Type{Kind: Timestamp}, Type{Kind: Date}
	for p, expectedByInput := range map[Parser]map[string]string{
		{Type: timestamp}: {
			"2024-10-27 01:59": "2024-10-27T01:59:00+02:00", "2024-10-27 02:30": "2024-10-27T02:30:00+01:00",
			"2024-03-31 02:30": "2024-03-31T03:30:00+02:00", "2024/7/1 12:00+00:00": "2024-07-01T14:00:00+02:00",
			"1900-01-01T00:00Z": "1900-01-01T00:00:00Z",
		},
		{Type: timestamp, Unit: "ms"}:                       {"1500": "1970-01-01T01:00:01.5+01:00", "1e15": "!years", "-0.0001": "1970-01-01T00:59:59.999999+01:00"},
		{Type: timestamp, Unit: "d"}:                        {"1.5": "1970-01-02T12:00:00+01:00", "1e9": "!years"},
		{Type: timestamp, Format: "%Y%m%d%H"}:               {"2019102120": "2019-10-21T20:00:00+02:00", "2019-10-21": "!in the format"},
		{Type: timestamp, Format: "%d/%m/%Y %H:%M:%S.%f%z"}: {"3/4/2026 10:00:00.5Z": "2026-04-03T12:00:00.5+02:00"},
		{Type: date}:             {"1969-12-31": "1969-12-31", "2026-03-01T23:30:00-05:00": "2026-03-01", "20260301": "!unit"},
		{Type: date, Unit: "d"}:  {"-1": "1969-12-31"},
		{Type: date, Unit: "ms"}: {"84600000": "1970-01-02"},
	} {
		p.Zone = paris
		requireConversions(t, p, expectedByInput)
	}
}

func TestWideDecimalsKeepAllDigits(t *testing.T) {
	v := &Vector{Type: Type{Decimal, WidePrecision, 2}, Words: []int64{-1, -5}, High: []int64{0, -1}}
	require.Equal(t, "184467440737095516.15,-0.05", string(v.FormatValue(append(v.FormatValue(nil, 0, nil), ','), 1, nil)))
}
