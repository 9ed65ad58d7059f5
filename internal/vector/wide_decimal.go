package vector

import (
	"math"
	"math/big"
)

// GetBigInt returns the unscaled value i, including its upper 64 bits if the vector has them.
func (v *Vector) GetBigInt(i int) *big.Int {
	if len(v.High) == 0 {
		return big.NewInt(v.Words[i])
	}
	wide := new(big.Int).Lsh(big.NewInt(v.High[i]), 64)
	return wide.Add(wide, new(big.Int).SetUint64(uint64(v.Words[i])))
}

// GetFloat returns numeric value i as a float64.
func (v *Vector) GetFloat(i int) float64 {
	if v.Type.Kind == Float {
		return DecodeFloat(v.Words[i])
	}
	unscaled := float64(v.Words[i])
	if len(v.High) > 0 {
		unscaled += float64(v.High[i]-v.Words[i]>>63) * (1 << 64)
	}
	return unscaled / math.Pow10(int(v.Type.Scale))
}
