package main

import (
	"database/sql"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"strconv"

	"github.com/redis/go-redis/v9"
)

type blog struct {
	db     *sql.DB
	counts *redis.Client
}

type article struct {
	ID      int64  `json:"id"`
	Title   string `json:"title"`
	Views   int64  `json:"views"`
	Readers int64  `json:"readers"`
	Likes   int64  `json:"likes"`
}

func (a article) key(what string) string {
	return "article:" + what + ":" + strconv.FormatInt(a.ID, 10)
}

var errNoUser = errors.New("say who you are, with ?user=NAME")

// find returns the article that a request names, and who asks. A real blog would take that from its session.
func (b *blog) find(r *http.Request) (a article, user string, err error) {
	if user = r.URL.Query().Get("user"); user == "" {
		return a, "", errNoUser
	}
	if a.ID, err = strconv.ParseInt(r.PathValue("id"), 10, 64); err != nil {
		return a, "", sql.ErrNoRows
	}
	err = b.db.QueryRowContext(r.Context(), "SELECT title FROM articles WHERE id = ?", a.ID).Scan(&a.Title)
	return a, user, err
}

// read counts a view, and shows the counts as they are this moment.
func (b *blog) read(r *http.Request) (any, error) {
	a, user, err := b.find(r)
	if err != nil {
		return nil, err
	}
	ctx, pipeline := r.Context(), b.counts.Pipeline()
	views := pipeline.HIncrBy(ctx, a.key("view"), "count", 1)
	pipeline.PFAdd(ctx, a.key("unique"), user)
	readers, likes := pipeline.PFCount(ctx, a.key("unique")), pipeline.SCard(ctx, a.key("like"))
	_, err = pipeline.Exec(ctx)
	a.Views, a.Readers, a.Likes = views.Val(), readers.Val(), likes.Val()
	return a, err
}

// like adds or takes back a like. Doing either twice changes nothing.
func (b *blog) like(r *http.Request) (any, error) {
	a, user, err := b.find(r)
	if err != nil {
		return nil, err
	}
	change := b.counts.SAdd
	if r.Method == http.MethodDelete {
		change = b.counts.SRem
	}
	changed, err := change(r.Context(), a.key("like"), user).Result()
	return map[string]bool{"changed": changed > 0}, err
}

// popular needs only SQL, whose columns are a few seconds behind.
func (b *blog) popular(r *http.Request) (any, error) {
	rows, err := b.db.QueryContext(r.Context(),
		"SELECT id, title, view_count, unique_count, like_count FROM articles ORDER BY view_count DESC LIMIT 10")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var articles []article
	for rows.Next() {
		var a article
		if err := rows.Scan(&a.ID, &a.Title, &a.Views, &a.Readers, &a.Likes); err != nil {
			return nil, err
		}
		articles = append(articles, a)
	}
	return articles, rows.Err()
}

// A handler's result is sent as JSON.
type handler func(*http.Request) (any, error)

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch result, err := h(r); {
	case errors.Is(err, errNoUser):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case errors.Is(err, sql.ErrNoRows):
		http.NotFound(w, r)
	case err != nil:
		log.Print(err)
		http.Error(w, "try again later", http.StatusServiceUnavailable)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // it fails only if the client has gone
	}
}
