package main

import "math"

// butterfly returns the discrete Fourier transform of the vectors in x, lane by lane. It may overwrite them.
func (e emitter) butterfly(x []vector) []vector {
	switch len(x) {
	case 2:
		return []vector{e.add(x[0], x[1]), e.sub(x[0], x[1])}
	case 4:
		return e.butterfly4(x)
	case 6, 10:
		return e.primeFactors(x, len(x)/2, 2)
	case 8, 16:
		return e.cooleyTukey(x, 4, len(x)/4)
	}
	return e.oddButterfly(x)
}

func (e emitter) butterfly4(x []vector) []vector {
	evenSum, evenDiff := e.add(x[0], x[2]), e.sub(x[0], x[2])
	oddSum, oddDiff := e.add(x[1], x[3]), e.sub(x[1], x[3])
	y0, y2 := e.add(evenSum, oddSum), e.sub(evenSum, oddSum)

	// −i·(a + ib) is b − ia, so it takes a swap and a change of sign. A fused product changes the sign for free.
	swapped, signs := e.swap(oddDiff), e.constantPair(1, -1)
	y1, y3 := e.load(evenDiff), evenDiff
	e.addProduct(y1, swapped, signs)
	e.subProduct(y3, swapped, signs)
	return []vector{y0, y1, y2, y3}
}

// oddButterfly works for any odd length r. Inputs j and r−j share a cosine and a sine, as do outputs k and r−k.
func (e emitter) oddButterfly(x []vector) []vector {
	r := len(x)
	var sums, swappedDiffs []vector
	for j := 1; j <= r/2; j++ {
		sums = append(sums, e.add(x[j], x[r-j]))
		swappedDiffs = append(swappedDiffs, e.swap(e.sub(x[j], x[r-j])))
	}

	// All that needs the sums comes first, which frees their registers.
	cosineTerms := make([]vector, r/2+1)
	for k := 1; k <= r/2; k++ {
		cosineTerms[k] = e.load(x[0])
		for j, sum := range sums {
			_, cos := sincos((j+1)*k, r)
			e.addProduct(cosineTerms[k], sum, e.constant(cos))
		}
	}
	y := make([]vector, r)
	y[0] = e.add(x[0], e.addAll(sums))

	for k := 1; k <= r/2; k++ {
		sin, _ := sincos(k, r)
		sineTerms := e.mul(swappedDiffs[0], e.constantPair(sin, -sin))
		for j := 1; j < r/2; j++ {
			sin, _ = sincos((j+1)*k, r)
			e.addProduct(sineTerms, swappedDiffs[j], e.constantPair(sin, -sin))
		}
		y[k], y[r-k] = e.add(cosineTerms[k], sineTerms), e.sub(cosineTerms[k], sineTerms)
	}
	return y
}

// cooleyTukey makes a transform of length a·b from b transforms of length a, twiddles, and a transforms of length b.
func (e emitter) cooleyTukey(x []vector, a, b int) []vector {
	inner := make([][]vector, b)
	for j := range b {
		inner[j] = e.butterfly(gather(a, func(i int) vector { return x[i*b+j] }))
		for k := range a {
			inner[j][k] = e.rotate(inner[j][k], j*k, a*b)
		}
	}
	y := make([]vector, a*b)
	for k := range a {
		for i, v := range e.butterfly(gather(b, func(j int) vector { return inner[j][k] })) {
			y[i*a+k] = v
		}
	}
	return y
}

// primeFactors is cooleyTukey for a and b with no common factor. Good and Thomas's order of the inputs then needs no twiddles.
func (e emitter) primeFactors(x []vector, a, b int) []vector {
	inner := make([][]vector, b)
	for j := range b {
		inner[j] = e.butterfly(gather(a, func(i int) vector { return x[(i*b+j*a)%(a*b)] }))
	}
	outer := make([][]vector, a)
	for k := range a {
		outer[k] = e.butterfly(gather(b, func(j int) vector { return inner[j][k] }))
	}
	return gather(a*b, func(k int) vector { return outer[k%a][k%b] })
}

// rotate returns x·exp(−2πi k/n).
func (e emitter) rotate(x vector, k, n int) vector {
	if k == 0 {
		return x
	}
	if 4*k == n {
		return e.xor(e.swap(x), e.imaginarySigns())
	}
	sin, cos := sincos(k, n)
	result := e.mul(e.swap(x), e.constantPair(sin, -sin))
	e.addProduct(result, x, e.constant(cos))
	return result
}

// imaginarySigns returns a vector with only the sign bits of the imaginary parts set.
func (e emitter) imaginarySigns() vector { return e.constantPair(0, math.Copysign(0, -1)) }

func gather(count int, element func(i int) vector) []vector {
	vectors := make([]vector, count)
	for i := range vectors {
		vectors[i] = element(i)
	}
	return vectors
}

// addAll adds vectors in pairs, which keeps the chain of additions short.
func (e emitter) addAll(terms []vector) vector {
	if len(terms) == 1 {
		return terms[0]
	}
	half := len(terms) / 2
	return e.add(e.addAll(terms[:half]), e.addAll(terms[half:]))
}
