package decode

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/cube"
)

func newRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

const nestedCube = `
columns: {a: string, b: string, ua: {type: string, path: u.a}, uua: {type: string, path: u.u.a}, again: {type: string, path: a}}
dimensions: [a, b, ua, uua, again]`

func generateObject(random *rand.Rand, depth int) string {
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	var members []string
	for range random.IntN(4) {
		key := pick("a", "b", "u", "u", "A", "x", "a_key_of_more_than_sixteen_bytes")
		text := pick(`"x"`, `""`, `"of some length, é"`, `"q\"\\\u00e9"`, `0`, `-12.50`, `123456789012`, `1E+3`, `null`, `true`)
		if depth < 2 && (key == "u" || key == "x") && random.IntN(3) > 0 {
			text = pick(generateObject(random, depth+1), generateObject(random, depth+1), `[1,{"a":2}]`)
		}
		members = append(members, `"`+key+`":`+pick("", "", "", " ")+text)
	}
	return "{" + strings.Join(members, ",") + "}"
}

// requireSameAsUncached compares the result of the fast path with that of the JSON library alone.
func requireSameAsUncached(t *testing.T, c *cube.Cube, cachedDecoder *Decoder, record []byte) {
	uncachedDecoder := New(c)
	_, expected := uncachedDecoder.DecodeRecord(record, time.Time{})
	_, actual := cachedDecoder.DecodeRecord(record, time.Time{})
	require.Equal(t, expected, actual, "%s", record)
	if cachedDecoder.Len() == 1 && record[0] == '{' && !slices.Contains(record, '[') {
		require.True(t, json.Valid(record), "%s", record)
	}
	require.Equal(t, flushAsText(uncachedDecoder), flushAsText(cachedDecoder), "%s", record)
}

func TestLayoutCacheDoesNotChangeResults(t *testing.T) {
	c, random, fastPathCount := newCube(t, nestedCube), newRandom(), 0
	cachedDecoder := New(c)
	for i := range 4000 {
		if i%500 == 0 {
			cachedDecoder = New(c)
		}
		record := []byte(generateObject(random, 0))
		requireSameAsUncached(t, c, cachedDecoder, record)
		if cachedDecoder.json.readWithCachedLayout(record) {
			fastPathCount++
		}
		const corruptBytes = "\"\\{}[]:, 0-.e\x00\x1f\xff"
		offset := random.IntN(len(record))
		record = slices.Replace(record, offset, offset+random.IntN(2), corruptBytes[random.IntN(len(corruptBytes))])
		requireSameAsUncached(t, c, cachedDecoder, record[:len(record)-random.IntN(10)/9])
	}
	require.Greater(t, fastPathCount, 1000, "too few records used the fast path")
}

func FuzzDecode(f *testing.F) {
	c, random := newCube(f, nestedCube), newRandom()
	for range 20 {
		object := generateObject(random, 0)
		f.Add([]byte(object), []byte(object))
	}
	f.Fuzz(func(t *testing.T, firstRecord, record []byte) {
		cachedDecoder := New(c)
		_, _ = cachedDecoder.DecodeRecord(firstRecord, time.Time{})
		cachedDecoder.Flush()
		requireSameAsUncached(t, c, cachedDecoder, record)
	})
}
