package expr_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestToTimestampRejectsRepeatedPattern(t *testing.T) {
	_, err := bindInParisZone(t, "to_timestamp('2026-03-01 09:10', 'YYYY-MM-DD HH24:MM')")
	require.ErrorContains(t, err, "has MM twice")
}
