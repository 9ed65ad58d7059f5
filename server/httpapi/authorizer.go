package httpapi

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"streamcube/internal/netpolicy"
	"streamcube/server/auth"
)

// authorizer applies the access policy to HTTP requests.
type authorizer struct{ auth.Policy }

// authorizeRequest returns an error and its HTTP status if r does not have requiredRole.
func (a authorizer) authorizeRequest(r *http.Request, requiredRole auth.Role) (status int, err error) {
	if a.IsAuthDisabled() {
		return http.StatusForbidden, checkHostAndOrigin(r)
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	switch role := a.GetRole(token); {
	case role == auth.RoleAnonymous || !strings.EqualFold(scheme, "Bearer"):
		return http.StatusUnauthorized, errors.New("send the daemon's token as `Authorization: Bearer TOKEN`")
	case role < requiredRole:
		return http.StatusForbidden, errors.New("this token is read-only: merges and rejected records need the daemon's --token")
	}
	return 0, nil
}

// checkHostAndOrigin protects a daemon without tokens from web pages in a local browser, which could read
// responses by DNS rebinding, or submit a cross-origin form.
func checkHostAndOrigin(r *http.Request) error {
	if !netpolicy.IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
		return errors.New("without a token, the Host header must be localhost or a loopback address")
	}
	return new(http.CrossOriginProtection).Check(r)
}

// requireRole passes only authorized requests to next, and limits their bodies to maxBodyBytes.
func (a authorizer) requireRole(requiredRole auth.Role, next http.Handler) http.Handler {
	next = http.MaxBytesHandler(next, maxBodyBytes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		status, err := a.authorizeRequest(r, requiredRole)
		if err == nil {
			next.ServeHTTP(w, r)
			return
		}
		if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		writeError(w, status, err)
	})
}
