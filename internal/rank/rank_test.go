package rank

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRankAgreesWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var r Ranker
	for range 1500 {
		width := random.IntN(65)
		unsortedBits := random.IntN(width + 1)
		keys := make([]uint64, random.IntN(1<<random.IntN(12)))
		for i := range keys {
			keys[i] = random.Uint64() >> (64 - width)
			if i > 0 && random.IntN(2) == 0 {
				keys[i] = keys[random.IntN(i)] ^ keys[i]>>random.IntN(65)
			}
		}
		slices.SortStableFunc(keys, func(a, b uint64) int { return cmp.Compare(a>>unsortedBits, b>>unsortedBits) })
		distinct := slices.Compact(slices.Sorted(slices.Values(keys)))
		expected, actual := make([]uint32, len(keys)), make([]uint32, len(keys))
		for i, key := range keys {
			rank, _ := slices.BinarySearch(distinct, key)
			expected[i] = uint32(rank)
		}
		require.Equal(t, len(distinct), r.RankKeys(keys, unsortedBits, actual))
		require.Equal(t, expected, actual, "%d bits, %d unsorted", width, unsortedBits)
	}
}

func TestUnionAgreesWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	var r Ranker
	for range 1500 {
		width, sets := random.IntN(33), make([][]uint32, random.IntN(5))
		for s := range sets {
			for range random.IntN(1 << random.IntN(10)) {
				sets[s] = append(sets[s], random.Uint32()>>(32-width))
			}
		}
		expected := append([]uint32{7}, slices.Compact(slices.Sorted(slices.Values(slices.Concat(sets...))))...)
		require.Equal(t, expected, r.AppendUnion([]uint32{7}, sets, width))
	}
}

func TestNthEqualsSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 0))
	for range 300 {
		numbers, valueRange := make([]float64, 1+random.IntN(200)), 1+random.IntN(300)
		for i := range numbers {
			numbers[i] = float64(random.IntN(valueRange) - 9)
		}
		n := random.IntN(len(numbers))
		expected := slices.Sorted(slices.Values(numbers))[n]
		require.Equal(t, expected, SelectNth(numbers, n))
	}
}
