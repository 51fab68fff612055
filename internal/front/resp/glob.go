package resp

// globMatches reports whether text matches a Redis pattern: * for any bytes,
// ? for one, [a-c] or [^a-c] for one of a class, and \ to take a byte literally.
//
// Everything but a star matches exactly one byte, so only the latest star ever
// needs to take more, and the time is at most the product of the two lengths.
func globMatches(pattern, text []byte) bool {
	var afterStar, unstarred []byte
	starred := false
	for len(text) > 0 {
		if len(pattern) > 0 && pattern[0] == '*' {
			pattern = pattern[1:]
			if len(pattern) == 0 {
				return true
			}
			starred, afterStar, unstarred = true, pattern, text
			continue
		}
		if rest, ok := matchByte(pattern, text[0]); ok {
			pattern, text = rest, text[1:]
			continue
		}
		if !starred {
			return false
		}
		unstarred = unstarred[1:]
		pattern, text = afterStar, unstarred
	}
	for len(pattern) > 0 && pattern[0] == '*' {
		pattern = pattern[1:]
	}
	return len(pattern) == 0
}

// matchByte matches b against the first element of pattern, and returns the others.
func matchByte(pattern []byte, b byte) (rest []byte, ok bool) {
	switch {
	case len(pattern) == 0:
		return nil, false
	case pattern[0] == '?':
		return pattern[1:], true
	case pattern[0] == '[':
		return matchClass(pattern[1:], b)
	case pattern[0] == '\\' && len(pattern) > 1:
		return pattern[2:], pattern[1] == b
	}
	return pattern[1:], pattern[0] == b
}

// matchClass takes what follows a [. As in Redis, a class that is not closed
// runs to the end of the pattern, and a range may be given either way round.
func matchClass(class []byte, b byte) (rest []byte, ok bool) {
	negated := len(class) > 0 && class[0] == '^'
	if negated {
		class = class[1:]
	}
	for len(class) > 0 {
		low, high, size := class[0], class[0], 1
		switch {
		case low == ']':
			return class[1:], ok != negated
		case low == '\\' && len(class) > 1:
			low, high, size = class[1], class[1], 2
		case len(class) > 2 && class[1] == '-':
			low, high, size = min(low, class[2]), max(low, class[2]), 3
		}
		ok = ok || low <= b && b <= high
		class = class[size:]
	}
	return nil, ok != negated
}

// literalPrefix returns the bytes that every match of pattern starts with.
func literalPrefix(pattern []byte) []byte {
	var prefix []byte
	for i := 0; i < len(pattern); i++ {
		switch b := pattern[i]; {
		case b == '*' || b == '?' || b == '[':
			return prefix
		case b == '\\' && i+1 < len(pattern):
			i++
		}
		prefix = append(prefix, pattern[i])
	}
	return prefix
}
