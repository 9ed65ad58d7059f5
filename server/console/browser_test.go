package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
)

// browserTimeout limits each browser action and wait. It allows for slow machines.
const browserTimeout = time.Minute

// startBrowser starts Chromium for the duration of the test, or skips the test if it is not installed.
func startBrowser(t *testing.T) context.Context {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("there is no chromium on PATH")
	}
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.WSURLReadTimeout(browserTimeout), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Do(ctx))
	return ctx
}

// tab is a browser tab that fails its test on an uncaught exception or a Content-Security-Policy violation.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T, browser context.Context, url string) tab {
	ctx, cancel := chromedp.NewContext(browser)
	var mu sync.Mutex
	var pageErrors []string
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			pageErrors = append(pageErrors, e.ExceptionDetails.Text+" "+e.ExceptionDetails.Exception.Description)
		case *cdplog.EventEntryAdded:
			if e.Entry.Level == "error" && e.Entry.Source != "network" { // HTTP error responses are expected
				pageErrors = append(pageErrors, e.Entry.Text)
			}
		}
	}))
	t.Cleanup(func() {
		cancel()
		mu.Lock()
		defer mu.Unlock()
		require.Empty(t, pageErrors)
	})
	p := tab{t, ctx}
	p.runActions(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(url))
	return p
}

func (p tab) runActions(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, browserTimeout)
	defer cancel()
	require.NoError(p.t, chromedp.Do(ctx, steps...))
}

// evaluateScript substitutes texts for the %s verbs in script as string literals, evaluates it, and returns its
// value.
func evaluateScript[T any](p tab, script string, texts ...string) T {
	p.t.Helper()
	var literals []any
	for _, text := range texts {
		literal, _ := json.Marshal(text)
		literals = append(literals, literal)
	}
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(script, literals...)))
	require.NoError(p.t, err)
	return result
}

// getTexts returns the text of each element that a selector matches.
func (p tab) getTexts(selector string) []string {
	return evaluateScript[[]string](p, `[...document.querySelectorAll(%s)].map(e => e.textContent)`, selector)
}

// waitForText waits until the elements that match selector contain substring.
func (p tab) waitForText(selector, substring string) {
	p.t.Helper()
	for deadline := time.Now().Add(browserTimeout); ; time.Sleep(20 * time.Millisecond) {
		if texts := p.getTexts(selector); len(texts) > 0 && strings.Contains(strings.Join(texts, "|"), substring) {
			return
		} else if time.Now().After(deadline) {
			require.FailNow(p.t, "text not found", "expected %q in %s, actual %q. Page text: %s", substring, selector, texts, p.getTexts("body"))
		}
	}
}

// focusElement focuses the first element that matches selector and contains substring.
func (p tab) focusElement(selector, substring string) {
	p.t.Helper()
	p.waitForText(selector, substring)
	evaluateScript[bool](p, `[...document.querySelectorAll(%s)].find(e => e.textContent.includes(%s)).focus(), true`, selector, substring)
}

// pressEnter focuses a control and presses Enter.
func (p tab) pressEnter(selector, substring string) {
	p.t.Helper()
	p.focusElement(selector, substring)
	p.runActions(chromedp.KeyEvent(kb.Enter))
}

// submitQuery replaces the editor's text with sql and runs it.
func (p tab) submitQuery(sql string) {
	p.t.Helper()
	p.focusElement("textarea", "")
	evaluateScript[bool](p, `document.activeElement.select(), document.execCommand('insertText', false, %s)`, sql)
	p.runActions(chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
}

// formatCardSelector returns the CSS selector of the card with the given title.
func formatCardSelector(title string) string { return fmt.Sprintf("section[aria-label=%q] ", title) }
