// A web server for the corpus, and under the name "browser" its client: browser PATH PAUSE_MS.
package main

import (
	"io"
	"net/http"
	"os"
	"path"
	"strconv"
	"time"
)

var sessions [][]byte

//go:noinline
func renderPage() (sum int) {
	for i := 0; i < 20000000; i++ {
		sum += i * i % 7
	}
	return sum
}

//go:noinline
func openSession() {
	session := make([]byte, 256<<10)
	for i := 0; i < len(session); i += 4096 {
		session[i] = 1
	}
	sessions = append(sessions, session)
}

func browse() {
	pause, _ := strconv.Atoi(os.Args[2])
	for {
		if answer, err := http.Get("http://127.0.0.1:8000" + os.Args[1]); err == nil {
			io.Copy(io.Discard, answer.Body)
			answer.Body.Close()
		}
		time.Sleep(time.Duration(pause) * time.Millisecond)
	}
}

func main() {
	if path.Base(os.Args[0]) == "browser" {
		browse()
	}
	http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/page":
			renderPage()
		case "/login":
			openSession()
		}
		io.WriteString(w, "ok")
	})
	http.ListenAndServe("127.0.0.1:8000", nil)
}
