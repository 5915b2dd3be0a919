package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/hint"
)

const (
	// maxRequest is more than the largest environment that Linux allows by default, in base64.
	maxRequest     = 4 << 20
	requestTimeout = 10 * time.Second
)

// problem is the body of every reply that is not a success.
type problem struct {
	Error string `json:"error"`
	Hint  string `json:"hint,omitempty"`
}

var errNoRoute = errors.New("no such route")

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	route(mux, "GET /v1/server", http.StatusOK, func(*http.Request) (Info, error) { return s.info() })
	route(mux, "POST /v1/server/stop", http.StatusAccepted, func(*http.Request) (struct{}, error) {
		s.stop()
		return struct{}{}, nil
	})
	route(mux, "GET /v1/projects", http.StatusOK, func(*http.Request) ([]Project, error) { return s.home.Projects() })
	route(mux, "GET /v1/workers", http.StatusOK, func(*http.Request) ([]Worker, error) { return s.home.Workers() })
	route(mux, "POST /v1/workers", http.StatusCreated, s.submit)
	route(mux, "GET /v1/workers/{id}", http.StatusOK, func(r *http.Request) (Worker, error) { return s.home.Worker(r.PathValue("id")) })
	route(mux, "POST /v1/workers/{id}/stop", http.StatusOK, func(r *http.Request) (Worker, error) {
		w, err := s.home.Worker(r.PathValue("id"))
		if err != nil {
			return w, err
		}
		return s.home.StopWorker(r.Context(), w)
	})
	route(mux, "/", 0, func(r *http.Request) (struct{}, error) {
		return struct{}{}, hint.With(fmt.Errorf("%w: %s %s; this server speaks /v%d", errNoRoute, r.Method, r.URL.Path, version),
			"if git-ddx has been upgraded, restart the server")
	})
	return http.MaxBytesHandler(mux, maxRequest)
}

func (s *server) submit(r *http.Request) (Worker, error) {
	var sub submission
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields() // a field that is ignored could be the one that limits a worker
	if err := decoder.Decode(&sub); err != nil {
		return Worker{}, fmt.Errorf("%w: %w", errInvalid, err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return Worker{}, fmt.Errorf("%w: more follows the first value", errInvalid)
	}
	return s.start(sub)
}

func route[T any](mux *http.ServeMux, pattern string, success int, handle func(*http.Request) (T, error)) {
	mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		reply, err := handle(r)
		if err != nil {
			w.WriteHeader(statusOf(err))
			_ = json.NewEncoder(w).Encode(problem{err.Error(), hint.Of(err)})
			return
		}
		w.WriteHeader(success)
		_ = json.NewEncoder(w).Encode(reply)
	})
}

func statusOf(err error) int {
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, errInvalid):
		return http.StatusBadRequest
	case errors.Is(err, errUnregistered):
		return http.StatusForbidden
	case errors.Is(err, errNoWorker), errors.Is(err, errNoRoute):
		return http.StatusNotFound
	case errors.Is(err, errStopping):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
