package server_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/catalog"
	"streamcube/server"
	"streamcube/test/model"
	"streamcube/test/testbed"
)

func TestLookupIsReloadedWhenItsFileChanges(t *testing.T) {
	topic, path := testbed.NewTopic(t, testbed.GetBrokers(t), 1), filepath.Join(t.TempDir(), "l.csv")
	write := func(rows string) { require.NoError(t, os.WriteFile(path, []byte("d,was,now\n"+rows), 0o600)) }
	config := newConfig(t, topic.Brokers, `name: t
topics: [`+topic.Name+`]
columns: {d: string}
lookups: [{name: l, file: '`+path+`', keys: {d: d}, columns: {was: string, now: string}}]
dimensions: [d, was]
derived: [now]
batch: {interval: 50ms}`)
	_, err := server.Open(t.Context(), config)
	require.ErrorIs(t, err, os.ErrNotExist)

	write("x,a,a\n")
	r, sent := startDaemon(t, config), int64(0)
	sendAndQuery := func() []model.Row {
		topic.ProduceRecords(0, []byte(`{"d": "x"}`))
		sent++
		r.waitForStatus("t", "the event", func(s catalog.Status) bool { return s.Kept == sent })
		return testbed.QueryRows(t, r.Catalog, "select was || now || count(*) from t group by was, now")
	}
	require.Equal(t, []model.Row{`"aa1" `}, sendAndQuery())

	write("x,b,b\nx,c,c\n")
	r.waitForStatus("t", "the problem", func(s catalog.Status) bool { return s.Lookups[0].Problem != "" && !s.Healthy })
	r.stop()
	r = startDaemon(t, config)
	require.Equal(t, []model.Row{`"aa2" `}, sendAndQuery())
	require.Contains(t, testbed.GetStatus(t, r.Catalog, "t").Problems[0], "already on line 2")

	write("x,b,b\ny,c,c\n\n")
	r.waitForStatus("t", "the new rows", func(s catalog.Status) bool { return s.Lookups[0].RowCount == 2 && s.Lookups[0].Problem == "" })
	sendAndQuery() // its batch may have begun before
	require.Regexp(t, `^\["ab[23]"  "bb[12]" \]$`, sendAndQuery())
}
