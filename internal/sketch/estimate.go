package sketch

import (
	"encoding/binary"
	"math"
)

// Count returns the number of distinct members, and whether that is an estimate.
func (u *Union) Count() (count int64, estimated bool) {
	if !u.outgrown {
		return int64(len(u.members)), false
	}
	return u.words.histogram().count(u.neverExact), true
}

// Count is that of a Union of s alone, in far less time if s is small.
func (s Sketch) Count() (count int64, estimated bool) {
	switch {
	case len(s) == 0:
		return 0, false
	case s[0] == exact:
		for range s.members() {
			count++
		}
		return count, false
	case s[0] == dense:
		var all words
		raiseAll(&all, (*[denseBytes]byte)(s[1:]))
		return all.histogram().count(false), true
	}
	var rankOf [registers]uint8
	ranks := histogram{0: registers}
	for body := s[1:]; len(body) > 0 && body[0] != 0; body = body[2:] {
		slot := binary.LittleEndian.Uint16(body)
		rank := &rankOf[slot>>2]
		ranks[*rank]--
		*rank += uint8(slot & 3)
		ranks[*rank]++
	}
	return ranks.count(s[0] == neverExact), true
}

// A histogram says how many registers have each rank.
type histogram [1 << rankBits]int

func (all *words) histogram() (ranks histogram) {
	// Counting registers in pairs halves the increments, which are what takes the time.
	const pairBits = 2 * rankBits
	var pairs [1 << pairBits]uint16
	for _, word := range all {
		pairs[word%(1<<pairBits)]++
		pairs[word>>pairBits%(1<<pairBits)]++
		pairs[word>>(2*pairBits)%(1<<pairBits)]++
		pairs[word>>(3*pairBits)%(1<<pairBits)]++
	}
	for pair, left := 0, registers/2; left > 0; pair++ {
		if n := int(pairs[pair]); n > 0 {
			ranks[pair&rankMask] += n
			ranks[pair>>rankBits] += n
			left -= n
		}
	}
	return ranks
}

func (h histogram) count(neverExact bool) int64 {
	if neverExact {
		return estimate(&h)
	}
	// The first estimate must not be below the last exact count.
	return max(estimate(&h), ExactLimit)
}

// estimate is the improved raw estimator of Otmar Ertl, "New cardinality
// estimation algorithms for HyperLogLog sketches" (2017).
func estimate(ranks *histogram) int64 {
	const m = registers
	z := m * tau(1-float64(ranks[maxRank])/m)
	for rank := maxRank - 1; rank >= 1; rank-- {
		z = (z + float64(ranks[rank])) / 2
	}
	z += m * sigma(float64(ranks[0])/m)
	return int64(min(math.Round(m*m/(2*math.Ln2)/z), 1<<62))
}

// sigma corrects for the registers that are still empty.
func sigma(x float64) float64 {
	sum := x
	for weight, previous := 1.0, -1.0; sum != previous; weight *= 2 {
		x *= x
		previous, sum = sum, sum+x*weight
	}
	return sum
}

// tau corrects for the registers that can go no higher.
func tau(x float64) float64 {
	if x == 0 || x == 1 {
		return 0
	}
	sum := 1 - x
	for weight, previous := 0.5, -1.0; sum != previous; weight /= 2 {
		x = math.Sqrt(x)
		previous, sum = sum, sum-(1-x)*(1-x)*weight
	}
	return sum / 3
}
