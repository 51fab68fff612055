package main

import (
	"context"
	"crypto/rand"
	_ "embed"
	"html/template"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/reckon/reckon"
)

// patience is how long a page waits for reckon.
const patience = 3 * time.Second

type video struct{ ID, Title string }

// catalogue stands in for the site's own database.
var catalogue = []video{{"otters", "Otters hold hands"}, {"bread", "Bread in five minutes"}, {"knots", "Three knots & a hitch"}}

//go:embed list.html
var listText string

var listPage = template.Must(template.New("list").Parse(listText))

type site struct{ counts *reckon.Client }

func newSite(counts *reckon.Client) http.Handler {
	s, mux := site{counts}, http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.list)
	mux.Handle("POST /videos/{id}/play", action(s.play))
	mux.Handle("POST /videos/{id}/like", action(s.like))
	mux.Handle("POST /videos/{id}/unlike", action(s.unlike))
	return http.NewCrossOriginProtection().Handler(mux)
}

type row struct {
	video
	Plays, Visitors, Likes reckon.Count
}

// list makes one read for the whole page, which also says what this visitor likes.
func (s site) list(w http.ResponseWriter, r *http.Request) {
	var keys []string
	for _, v := range catalogue {
		keys = append(keys, "plays:"+v.ID, "audience:"+v.ID, "likes:"+v.ID)
	}
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	counts, err := s.counts.Counts(ctx, keys, reckon.Member(visitorOf(w, r)))
	if err != nil {
		slog.Warn("listing videos without their counts", "error", err)
	}

	page := struct {
		Rows    []row
		Counted bool // an outage must not look like zeros
	}{Counted: err == nil}
	for i, v := range catalogue {
		if page.Rows = append(page.Rows, row{video: v}); page.Counted {
			page.Rows[i] = row{v, counts[3*i], counts[3*i+1], counts[3*i+2]}
		}
	}
	if err := listPage.Execute(w, page); err != nil {
		slog.Warn("cannot send the list", "error", err)
	}
}

func (s site) play(ctx context.Context, id, visitor string) error {
	// This takes nanoseconds, and goes on working while reckon is away.
	if err := s.counts.Tally(ctx, "plays:"+id, 1); err != nil {
		return err
	}
	if _, err := s.counts.AddToSketch(ctx, "audience:"+id, visitor); err != nil {
		slog.Warn("counted a play without its visitor", "error", err)
	}
	return nil
}

// like needs no check for a double click: a set has each member once.
func (s site) like(ctx context.Context, id, visitor string) error {
	_, _, err := s.counts.AddMember(ctx, "likes:"+id, visitor)
	return err
}

func (s site) unlike(ctx context.Context, id, visitor string) error {
	_, _, err := s.counts.RemoveMember(ctx, "likes:"+id, visitor)
	return err
}

// An action is something that a visitor does to a video, before going back to the list.
type action func(ctx context.Context, id, visitor string) error

func (do action) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Otherwise anyone could fill reckon with keys.
	id := r.PathValue("id")
	if !slices.ContainsFunc(catalogue, func(v video) bool { return v.ID == id }) {
		http.NotFound(w, r)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	if err := do(ctx, id, visitorOf(w, r)); err != nil {
		slog.Warn("cannot count", "path", r.URL.Path, "error", err)
		http.Error(w, "That may not have been counted. Please try again later.", http.StatusServiceUnavailable)
		return
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

// visitorOf stands in for the site's own sign-in.
func visitorOf(w http.ResponseWriter, r *http.Request) string {
	fresh := rand.Text()
	if cookie, err := r.Cookie("visitor"); err == nil && len(cookie.Value) == len(fresh) {
		return cookie.Value
	}
	http.SetCookie(w, &http.Cookie{Name: "visitor", Value: fresh, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
	return fresh
}
