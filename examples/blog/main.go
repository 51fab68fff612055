// Command blog serves articles and counts their views, readers and likes. It
// has no sync code: reckon's mirrors keep the table's columns. See README.md.
package main

import (
	"database/sql"
	"flag"
	"log"
	"net/http"
	"time"

	_ "github.com/go-sql-driver/mysql" // the driver "mysql"
	"github.com/redis/go-redis/v9"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "`address` to serve on")
	reckon := flag.String("reckon", "127.0.0.1:7379", "`address` of reckon's port for Redis clients")
	dsn := flag.String("mysql", "root@tcp(127.0.0.1:3306)/blog", "the database's `DSN`")
	flag.Parse()

	db, err := sql.Open("mysql", *dsn)
	if err != nil {
		log.Fatal(err)
	}
	server := http.Server{Addr: *listen, Handler: newBlog(db, *reckon), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

func newBlog(db *sql.DB, reckon string) http.Handler {
	// A client that resent HINCRBY by itself could count a view twice.
	b := &blog{db: db, counts: redis.NewClient(&redis.Options{Addr: reckon, MaxRetries: -1})}
	mux := http.NewServeMux()
	mux.Handle("GET /articles/{id}", handler(b.read))
	mux.Handle("PUT /articles/{id}/like", handler(b.like))
	mux.Handle("DELETE /articles/{id}/like", handler(b.like))
	mux.Handle("GET /popular", handler(b.popular))
	return mux
}
