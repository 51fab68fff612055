// Package web holds what a browser loads: the dashboard and the widget. The
// files are served as they are written, and hold no data.
package web

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"html"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"
)

//go:embed index.html widget.js assets
var embedded embed.FS

// policy lets the dashboard use only this server, and makes the browser refuse to parse any string as HTML.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// contentTypes does not ask the system, since some have a wrong type for scripts.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
	"":      "text/plain; charset=utf-8",
}

// Files returns each file's handler by its path. With a demoKey, the dashboard
// says that its traffic is simulated, and shows that key in the widget.
func Files(demoKey string) map[string]http.Handler {
	files := map[string]http.Handler{}
	err := fs.WalkDir(embedded, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := embedded.ReadFile(name)
		if name == "index.html" {
			files["/"] = newFile(name, withDemoBanner(content, demoKey))
		} else {
			files["/"+name] = newFile(name, content)
		}
		return err
	})
	if err != nil {
		panic(err) // the files are part of the program
	}
	return files
}

// withDemoBanner fills in the part of the page between the demo marks or, without a key, removes it.
func withDemoBanner(page []byte, key string) []byte {
	const mark = "<!-- demo -->"
	parts := strings.Split(string(page), mark)
	if parts[1] = strings.ReplaceAll(parts[1], "{key}", html.EscapeString(key)); key == "" {
		parts[1] = ""
	}
	return []byte(strings.Join(parts, ""))
}

type file struct {
	contentType, tag string
	plain            []byte
	gzipped          func() []byte
}

func newFile(name string, content []byte) *file {
	sum := sha256.Sum256(content)
	return &file{
		contentType: contentTypes[path.Ext(name)], tag: fmt.Sprintf(`W/"%x"`, sum[:8]), plain: content,
		gzipped: sync.OnceValue(func() []byte {
			var out bytes.Buffer
			packer := gzip.NewWriter(&out)
			_, _ = packer.Write(content) // a Buffer does not fail
			_ = packer.Close()
			return out.Bytes()
		}),
	}
}

func (f *file) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header, content := w.Header(), f.plain
	header.Set("Content-Type", f.contentType)
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", f.tag)
	header.Add("Vary", "Accept-Encoding")
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		header.Set("Content-Encoding", "gzip")
		content = f.gzipped()
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}
