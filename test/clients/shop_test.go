//go:build external

package clients

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const manual = "../../docs/redis.md"

// Every shop program calls the same RK.* commands on an empty server, and must report this.
const wantFromShop = `views 1
visitors 1
stock 1
order-81 confirmed
order-82 sold out
`

func TestShops(t *testing.T) {
	expectFromEach(t, wantFromShop, map[string]client{
		"redis-py":          python("python/shop.py"),
		"Spring Data Redis": java("ShopWithSpring"),
		"Predis":            php("php/shop.php"),
	})
}

func TestManualShowsTheShopsAsTheyAreRun(t *testing.T) {
	text := readFile(t, manual)
	for language, path := range map[string]string{"python": "shop.py", "java": "ShopWithSpring.java", "php": "shop.php"} {
		path = filepath.Join(language, path)
		if !strings.Contains(text, "```"+language+"\n"+readFile(t, path)+"```\n") {
			t.Errorf("%s has no block that equals %s", manual, path)
		}
	}
	if !strings.Contains(text, "```text\n"+wantFromShop+"```\n") {
		t.Errorf("%s has no block with the programs' output:\n%s", manual, wantFromShop)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
