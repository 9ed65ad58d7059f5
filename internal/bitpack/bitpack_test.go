package bitpack

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func checkRoundTrip[T Integer](t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for width := range 65 {
		for _, count := range []int{0, 1, 2, 3, 127, 128, 129, 700} {
			values, minValue := make([]T, count), T(random.Uint64())
			for i := range values {
				values[i] = minValue + T(random.Uint64()>>(64-width))
			}
			data := Append([]byte("head"), values)[4:]

			actual := make([]T, count)
			rest, err := Read(append(data, "tail"...), actual)
			require.NoError(t, err)
			require.Equal(t, values, actual, "width %d", width)
			require.Equal(t, "tail", string(rest))

			r := NewReader[T](data, count)
			for index := 0; index < count; {
				skip := random.IntN(count - index)
				subset := make([]T, 1+random.IntN(count-index-skip))
				r.SkipValues(skip)
				r.Read(subset)
				require.Equal(t, values[index+skip:][:len(subset)], subset)
				index += skip + len(subset)
			}
			if count > 0 {
				_, err = Read(data[:len(data)-1], actual)
				require.ErrorIs(t, err, ErrMalformed)
			}
		}
	}
}

func TestRoundTrip(t *testing.T) {
	t.Run("uint8", checkRoundTrip[uint8])
	t.Run("uint32", checkRoundTrip[uint32])
	t.Run("uint64", checkRoundTrip[uint64])
	t.Run("int64", checkRoundTrip[int64])
}

func TestGoldenBytes(t *testing.T) {
	require.Equal(t, []byte{1, 2, 0b11_01_00}, Append(nil, []int64{-1, 0, 2}))
}

func FuzzRead(f *testing.F) {
	f.Add(Append(nil, []int64{5, -9, 1 << 60}), uint16(3))
	f.Fuzz(func(t *testing.T, data []byte, count uint16) {
		values, decoded := make([]int64, count), make([]int64, count)
		if _, err := Read(data, values); err == nil {
			require.LessOrEqual(t, int(count), GetMaxValueCount(len(data)))
			_, err = Read(Append(nil, values), decoded)
			require.NoError(t, err)
			require.Equal(t, values, decoded)
		}
	})
}
