package testbed

import (
	"cmp"
	"io"
	"net/http"
	"strings"
)

// Response is an HTTP response with its complete body.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// SendRequest sends an HTTP request. The headers may include Host.
func SendRequest(method, url, body string, headers map[string]string) (Response, error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	request.Host = cmp.Or(headers["Host"], request.Host)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header, string(content)}, err
}
