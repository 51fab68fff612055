package transfer

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	rounded = regexp.MustCompile(`^(-?\d)(?:[.,](\d+))?E\+(\d\d)$`)
	// grouped is a sign, digits that may be in groups, and decimals.
	grouped = regexp.MustCompile(`^([-+]?)(\d+|[1-9]\d{0,2}(?:([., '’\x{a0}\x{202f}\x{2009}])\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:([.,])(\d+))?$`)
	// splitsIntoFormula finds what a spreadsheet that expects another separator would make a cell of.
	splitsIntoFormula = regexp.MustCompile(`[,;][\s"]*[-=+@]`)
)

func isRounded(text string) bool { return strings.Contains(text, "E+") && rounded.MatchString(text) }

// parseCount reads an integer as a spreadsheet may have written it. Its error follows "the value".
func parseCount(text string, comma rune) (int64, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, nil
	}
	parts := grouped.FindStringSubmatch(strings.Replace(text, "−", "-", 1))
	switch {
	case text == "":
		return 0, errors.New("is empty; give 0, or delete the row")
	case isRounded(strings.ToUpper(text)):
		return parseScientific(text)
	case parts == nil:
		return 0, notWhole(text)
	}
	sign, whole, separator, point, decimals := parts[1], parts[2], parts[3], parts[4], parts[5]
	// One comma or point before three digits groups them in some countries and starts decimals in others.
	if separator == "" && len(whole) <= 3 && whole[0] != '0' && len(decimals) == 3 {
		if point == "." || comma == ';' {
			return 0, fmt.Errorf("is %s, in which %q may group thousands or start decimals; write it with digits only", text, point)
		}
		whole, decimals = whole+decimals, ""
	}
	marks := strings.TrimLeft(strings.Map(withoutDigits, whole), separator)
	if separator != "" && (marks != "" || separator == point) {
		return 0, notWhole(text)
	}
	return wholeNumber(text, sign+strings.Map(onlyDigits, whole), decimals)
}

// parseScientific takes a number such as 1.207E+03 only if it shows every digit.
func parseScientific(text string) (int64, error) {
	parts := rounded.FindStringSubmatch(strings.ToUpper(text))
	first, decimals := parts[1], parts[2]
	places, _ := strconv.Atoi(parts[3])
	if len(decimals) < places {
		return 0, fmt.Errorf("is %s, which a spreadsheet may have rounded; format the column as a number with no decimals, and save again", text)
	}
	return wholeNumber(text, first+decimals[:places], decimals[places:])
}

func wholeNumber(text, digits, decimals string) (int64, error) {
	if strings.Trim(decimals, "0") != "" {
		return 0, notWhole(text)
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("is %.40s, which does not fit in 64 bits", text)
	}
	return n, nil
}

func notWhole(text string) error { return fmt.Errorf("is %.40q, which is not a whole number", text) }

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func onlyDigits(r rune) rune {
	if isDigit(r) {
		return r
	}
	return -1
}

func withoutDigits(r rune) rune {
	if isDigit(r) {
		return -1
	}
	return r
}

// guard makes a key or a field a cell that a spreadsheet keeps as the text that
// it is. An apostrophe goes before what would be taken for a formula, a number
// or a date, and '% before the percent-encoding of what a cell cannot hold.
func guard(text string) string {
	switch {
	case text == "":
		return ""
	case text != strings.TrimSpace(text) || strings.ContainsFunc(text, isUnfit) ||
		strings.ContainsAny(text, ",;") && splitsIntoFormula.MatchString(text):
		return "'%" + url.PathEscape(text)
	}
	if first, _ := utf8.DecodeRuneInString(text); strings.ContainsRune(`=+-@'"＝＋－＠`, first) || isDigit(first) && !isPlainNumber(text) {
		return "'" + text
	}
	return text
}

func isUnfit(r rune) bool { return unicode.IsControl(r) || r == utf8.RuneError || r == '\ufeff' }

// isPlainNumber reports whether a spreadsheet saves some digits as it read them.
func isPlainNumber(text string) bool {
	return len(text) < 12 && (text == "0" || text[0] != '0') && strings.Map(withoutDigits, text) == ""
}

// unguard is the reverse of guard, and leaves alone any cell that guard would not have made.
func unguard(cell string) string {
	text, guarded := strings.CutPrefix(cell, "'")
	if !guarded {
		return cell
	}
	if encoded, ok := strings.CutPrefix(text, "%"); ok {
		text, _ = url.PathUnescape(encoded)
	}
	if guard(text) != cell {
		return cell
	}
	return text
}
