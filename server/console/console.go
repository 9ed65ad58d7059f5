// Package console serves the web console: static files that render data from the HTTP API.
package console

import (
	"embed"
	"io/fs"
	"net/http"
	"strings"
)

//go:embed web
var embedded embed.FS

// contentSecurityPolicy restricts the page to its own files and its own daemon. Trusted Types makes the browser
// reject any attempt to parse a string as markup.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// RegisterRoutes serves the page at / and its files under /console/. They contain no data, so they require no token.
func RegisterRoutes(routes *http.ServeMux) {
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, "index.html") })
	routes.HandleFunc("GET /console/{file...}", func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, r.PathValue("file")) })
}

// contentTypes replaces the system's MIME table, which on Windows may map .js to text/plain.
var contentTypes = map[string]string{
	"html": "text/html; charset=utf-8",
	"css":  "text/css; charset=utf-8",
	"js":   "text/javascript; charset=utf-8",
	"svg":  "image/svg+xml",
}

func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	content, err := fs.ReadFile(embedded, "web/"+name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	_, extension, _ := strings.Cut(name, ".")
	w.Header().Set("Content-Type", contentTypes[extension])
	w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-cache") // the next binary may have other files
	_, _ = w.Write(content)                     // fails only if the client has disconnected
}
