package sketch

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

func with(s Sketch, hash uint64) (_ Sketch, changed bool) {
	edit := s.Add(hash, nil)
	if edit.Offset == 0 && len(edit.Bytes) > 0 {
		return edit.Bytes, true
	}
	copy(s[edit.Offset:], edit.Bytes)
	return s, len(edit.Bytes) > 0
}

func of(hashes []uint64) (s Sketch) {
	for _, hash := range hashes {
		s, _ = with(s, hash)
	}
	return s
}

func unite(sketches ...Sketch) *Union {
	var u Union
	for _, s := range sketches {
		u.Add(s)
	}
	return &u
}

// randomHashes has many more high ranks than chance would give, and the first and the last register.
func randomHashes(random *rand.Rand, count int) []uint64 {
	hashes := make([]uint64, count)
	for i := range hashes {
		switch hashes[i] = random.Uint64(); random.IntN(40) {
		case 0:
			hashes[i] = hashes[i]<<(registerBits+random.IntN(maxRank)) | random.Uint64N(registers)
		case 1:
			hashes[i] = hashes[i]<<registerBits | random.Uint64N(2)*(registers-1)
		}
	}
	return hashes
}

// plainRegisters is HyperLogLog by its definition.
func plainRegisters(hashes []uint64) (ranks [registers]int) {
	for _, hash := range hashes {
		ranks[hash%registers] = max(ranks[hash%registers], min(bits.TrailingZeros64(hash/registers)+1, maxRank))
	}
	return ranks
}

func registersOf(s Sketch) (ranks [registers]int) {
	u := unite(s)
	u.outgrow()
	for register := range ranks {
		ranks[register] = u.rank(register)
	}
	return ranks
}

var sizes = []int{0, 1, 60, ExactLimit, ExactLimit + 1, 500, 1100, 1500, 5000, 60_000}

func TestEveryFormHoldsTheRegistersOfItsMembers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, size := range slices.Repeat(sizes, 5) {
		hashes := randomHashes(random, size)
		s := of(hashes)
		if registersOf(s) != plainRegisters(hashes) {
			t.Fatalf("a sketch of %d members has the wrong registers", size)
		}
		for _, hash := range hashes {
			if _, changed := with(s, hash); changed {
				t.Fatalf("a sketch of %d members took one of them for new", size)
			}
		}
	}
}

func TestUnionEqualsAddingEveryMember(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	var reused Union
	for _, left := range sizes {
		for _, right := range sizes {
			shared := min(left, right) / 2
			all := randomHashes(random, left+right-shared)
			a, b := of(all[:left]), of(all[left-shared:])
			reused.Reset()
			reused.Add(b)
			reused.Add(a)
			want := unite(of(all)).Sketch()
			if !bytes.Equal(unite(a, b).Sketch(), want) || !bytes.Equal(reused.Sketch(), want) {
				t.Fatalf("the union of %d and %d members differs from the sketch of them all", left, right)
			}
			more := randomHashes(random, 200)
			for _, hash := range more {
				want, _ = with(want, hash)
			}
			if registersOf(want) != plainRegisters(append(all, more...)) {
				t.Fatalf("the union of %d and %d members does not take more", left, right)
			}
		}
	}
}

func TestRaisingByWordsAgreesWithRaisingEachRegister(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 0))
	var byWord words
	var byRegister Union
	byRegister.outgrow()
	for _, ranks := range []int{2, 16, 32, 40, maxRank + 1, maxRank + 1} {
		var u Union
		u.outgrow()
		for register := range registers {
			rank := random.IntN(ranks)
			u.raise(register, rank)
			byRegister.raise(register, rank)
		}
		if raiseAll(&byWord, (*[denseBytes]byte)(u.Sketch()[1:])); byWord != *byRegister.words {
			t.Fatalf("they differ with ranks below %d", ranks)
		}
	}
}

func TestCountAndSizeAsASketchGrows(t *testing.T) {
	const standardError = 0.0081
	var s Sketch
	var forms []byte
	var last int64
	for n := 1; n <= 1_000_000; n++ {
		before := s
		if s, _ = with(s, Hash(fmt.Append(nil, "visitor", n))); len(before) == 0 || before[0] != s[0] {
			forms = append(forms, s[0])
		}
		if len(s) > min(1+5*n, 1+12<<10) && s[0] != dense || len(s) > 1+12<<10 {
			t.Fatalf("%d members take %d bytes", n, len(s))
		}
		if n > 2000 && n%10_000 != 0 {
			continue
		}
		count, estimated := unite(s).Count()
		if alone, aloneEstimated := s.Count(); alone != count || aloneEstimated != estimated {
			t.Fatalf("%d members count as %d by themselves, and as %d in a union", n, alone, count)
		}
		allowed := 0.0
		if estimated {
			allowed = 4 * standardError * float64(n)
		}
		if estimated != (n > ExactLimit) || count < last || math.Abs(float64(count)-float64(n)) > allowed {
			t.Fatalf("%d members count as %d (estimated: %t), after %d", n, count, estimated, last)
		}
		last = count
	}
	if want := []byte{exact, sparse, dense}; !bytes.Equal(forms, want) {
		t.Errorf("the forms were %v, want %v", forms, want)
	}
}

func TestCountOfFullRegistersIsPositive(t *testing.T) {
	hashes := make([]uint64, registers)
	for register := range hashes {
		hashes[register] = uint64(register)
	}
	if count, _ := unite(of(hashes)).Count(); count < 1<<60 {
		t.Errorf("the count is %d", count)
	}
}

func BenchmarkCount(b *testing.B) {
	for _, size := range []int{300, 20_000} {
		s := of(randomHashes(rand.New(rand.NewPCG(5, 0)), size))
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				s.Count()
			}
		})
	}
}

// BenchmarkUnion times the count of some full days.
func BenchmarkUnion(b *testing.B) {
	random := rand.New(rand.NewPCG(3, 0))
	days := make([]Sketch, 30)
	for day := range days {
		for range 20_000 {
			days[day], _ = with(days[day], random.Uint64())
		}
	}
	for _, count := range []int{1, 2, len(days)} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			var u Union
			for b.Loop() {
				u.Reset()
				for _, day := range days[:count] {
					u.Add(day)
				}
				u.Count()
			}
		})
	}
}
