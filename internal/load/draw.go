package load

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
)

// A Draw is a way to choose keys.
type Draw string

const (
	// Hot always chooses key 0.
	Hot Draw = "hot"
	// Zipf chooses the key of rank r in proportion to 1/r^0.99, as YCSB does.
	// Key 0 is the most popular, and the other ranks are scattered.
	Zipf Draw = "zipf"
	// Uniform chooses every key equally often, at random.
	Uniform Draw = "uniform"
	// Sequential goes through the keys in order, again and again.
	Sequential Draw = "sequential"
)

const (
	zipfExponent = 0.99
	quantileBits = 10 // the table stays in the first-level cache
	fractionBits = 32
)

// A Picker chooses key numbers. It is safe for concurrent use.
type Picker struct {
	keys uint64
	pick func(p *Picker, turn uint64, random *rand.PCG) uint64

	// quantiles cuts Zipf's ranks, in fixed point, into equally likely spans.
	// Drawing evenly within a span reaches every key, which replaying a table
	// of earlier draws would not.
	quantiles [1<<quantileBits + 1]uint64
	// stride has no factor in common with keys, so rank*stride%keys is a permutation.
	stride uint64
}

// NewPicker returns a Picker of numbers below keys, which is from 1 to MaxKeys.
func NewPicker(draw Draw, keys int) (*Picker, error) {
	p := &Picker{keys: uint64(keys)}
	switch draw {
	case Hot:
		p.pick = func(*Picker, uint64, *rand.PCG) uint64 { return 0 }
	case Uniform:
		p.pick = func(p *Picker, _ uint64, random *rand.PCG) uint64 { return below(p.keys, random) }
	case Sequential:
		p.pick = func(p *Picker, turn uint64, _ *rand.PCG) uint64 { return turn % p.keys }
	case Zipf:
		p.pick = (*Picker).zipf
		p.prepareZipf()
	default:
		return nil, fmt.Errorf("unknown draw %q: use hot, zipf, uniform or sequential", draw)
	}
	return p, nil
}

// Pick returns a key's number. Turn counts the picks before this one.
func (p *Picker) Pick(turn uint64, random *rand.PCG) uint64 { return p.pick(p, turn, random) }

func (p *Picker) zipf(_ uint64, random *rand.PCG) uint64 {
	r := random.Uint64()
	span := r >> (64 - quantileBits)
	low, high := p.quantiles[span], p.quantiles[span+1]
	within, _ := bits.Mul64(r<<quantileBits, high-low)
	return ((low + within) >> fractionBits) * p.stride % p.keys
}

// prepareZipf gives rank r the area under x^-exponent from r-½ to r+½, which is
// within 3% of its due. Rank 1, where that would be 10% off, gets exactly 1.
func (p *Picker) prepareZipf() {
	const power = 1 - zipfExponent
	area := func(x float64) float64 { return math.Pow(x, power) / power }
	first, last := area(1.5)-1, area(float64(p.keys)+0.5)
	for i := range p.quantiles {
		x := math.Pow((first+(last-first)*float64(i)/(1<<quantileBits))*power, 1/power)
		p.quantiles[i] = min(uint64((x-0.5)*(1<<fractionBits)), p.keys<<fractionBits)
	}
	// Steps of the golden ratio leave neighbouring ranks furthest apart.
	for p.stride = uint64(float64(p.keys) / math.Phi); gcd(p.stride, p.keys) != 1; {
		p.stride++
	}
}

func gcd(a, b uint64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func below(n uint64, random *rand.PCG) uint64 {
	picked, _ := bits.Mul64(random.Uint64(), n)
	return picked
}
