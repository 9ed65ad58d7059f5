package terminal_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/internal/terminal"
)

func TestTableAlignsAndEscapes(t *testing.T) {
	var out strings.Builder
	columns := []terminal.Column{terminal.NewLeftColumn("city"), terminal.NewRightColumn("n")}
	rows := [][]string{{"東京", "7"}, {"\x1b[2J\xff\n", "120"}}
	require.NoError(t, terminal.WriteTable(&out, columns, rows))
	require.Equal(t, ""+
		"city             n\n"+
		"-------------  ---\n"+
		"東京             7\n"+
		`\x1b[2J\xff\n  120`+"\n", out.String())
}
