package ingest

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"

	"streamcube/catalog"
	"streamcube/cube/cubefile"
	"streamcube/ingest/decode"
)

func TestIsSimilarKey(t *testing.T) {
	for _, pair := range [][2]string{
		{"country", "contry"}, {"user_id", "userId"}, {"payload.price", "price"}, {"user.id", "user_id"}, {"city", "ctiy"}, {"amount", "amounts"},
	} {
		require.True(t, isSimilarKey(pair[0], pair[1]), pair)
	}
	for _, pair := range [][2]string{{"u", "v"}, {"id", "ip"}, {"city", "site"}, {"user.id", "shop.id"}, {"id", "coupon.id"}, {"header.id", "header.ip"}} {
		require.False(t, isSimilarKey(pair[0], pair[1]), pair)
	}
}

func TestUnseenColumnWithSimilarKeyFails(t *testing.T) {
	c, err := cubefile.Parse("t.yaml", []byte("{name: t, columns: {contry: string}, dimensions: [contry]}"))
	require.NoError(t, err)
	schema, err := avro.Parse(`{"type": "record", "name": "r", "fields": [{"name": "country", "type": "string"}]}`)
	require.NoError(t, err)
	check := func(counts catalog.ValueCounts, record Record) error {
		keys := KeySample{}
		keys.AddRecord(&record)
		return checkUnseenColumns(c, catalog.ColumnCounts{"contry": counts}, keys)
	}
	unseen, recordWithSimilarKey := catalog.ValueCounts{Missing: 1}, Record{Value: []byte(`{"country": "SE"}`)}
	require.ErrorContains(t, check(unseen, recordWithSimilarKey), `the unread key "country"`)
	require.ErrorContains(t, check(unseen, Record{Envelope: &decode.Envelope{Schema: decode.NewAvroSchema(c, schema)}}), `the unread key "country"`)
	require.NoError(t, check(catalog.ValueCounts{Present: 1, Missing: 1}, recordWithSimilarKey))
	require.NoError(t, check(unseen, Record{Value: []byte(`{"country": "SE", "contry": null}`)}))
}

func TestUnseenColumnsWithNestedPathsAndHeaders(t *testing.T) {
	for _, test := range []struct {
		columns string
		record  Record
		cause   string
	}{
		{"a: {type: int, path: coupon.id}, b: int", Record{Value: []byte(`{"id": 1, "coupon": null, "b": null}`)}, ""},
		{"a: {type: int, path: user.id}, b: int", Record{Value: []byte(`{"user.id": 1}`)}, `the unread key "user\.id"`},
		{"a: int, b: int", Record{Value: []byte(`{"data": [{"a": 1}]}`)}, `none of the cube's columns, but keys such as "data"`},
		{"a: {type: int, from: header.tenat}, b: int", Record{Value: []byte(`{}`), Envelope: &decode.Envelope{Headers: []decode.Header{{Key: "tenant"}}}},
			`the unread key "header.tenant"`},
	} {
		c, err := cubefile.Parse("t.yaml", []byte("{name: t, columns: {"+test.columns+"}, dimensions: [a, b]}"))
		require.NoError(t, err)
		keys := KeySample{}
		keys.AddRecord(&test.record)
		if err := checkUnseenColumns(c, catalog.ColumnCounts{"a": {Missing: 1}, "b": {Missing: 1}}, keys); test.cause == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, test.cause)
		}
	}
}
