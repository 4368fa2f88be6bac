package proxy

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

// serveStored retrieves or deletes a response.
func (c *call) serveStored() *translate.Error {
	if c.http.IsDelete() {
		if err := c.door.state.Delete(c.caller.scope, c.resource); err != nil {
			return c.notStoredHere(err)
		}
		body, _ := sjson.SetBytes([]byte(`{"id":"","object":"response","deleted":true}`), "id", c.resource) // the path is valid
		return c.respond(http.StatusOK, typeJSON, body)
	}
	turn, err := c.door.state.Get(c.caller.scope, c.resource)
	if err != nil {
		return c.notStoredHere(err)
	}
	if !c.http.QueryArgs().GetBool("stream") {
		return c.respond(http.StatusOK, typeJSON, turn.AppendResponse(nil))
	}
	return invalidParameter("stream", "only a background response can be retrieved as a stream")
}

func (c *call) serveInputItems() *translate.Error {
	chain, err := c.door.state.Chain(c.caller.scope, c.resource)
	if err != nil {
		return c.notStoredHere(err)
	}
	limit, e := c.pageLimit(20, 100)
	if e != nil {
		return e
	}
	query := c.http.QueryArgs()
	order := strings.ToLower(string(query.Peek("order")))
	if order != "" && order != "asc" && order != "desc" {
		return invalidParameter("order", "order must be asc or desc")
	}
	return c.respond(http.StatusOK, typeJSON, translate.AppendInputItems(nil, chain, string(query.Peek("after")), limit, order == "asc"))
}

func (c *call) serveCancel() *translate.Error {
	if _, err := c.door.state.Get(c.caller.scope, c.resource); err != nil {
		return c.notStoredHere(err)
	}
	return refusal(http.StatusBadRequest, "only a background response can be cancelled")
}

// notStoredHere answers for a response that our store did not give: from the upstream that holds it, if any.
func (c *call) notStoredHere(err error) *translate.Error {
	if !errors.Is(err, store.ErrNotFound) {
		return c.storeDown(err)
	}
	for _, b := range c.setup.backends {
		if b.Format != translate.Responses || !c.setup.storesResponses(b) {
			continue
		}
		if ok, e := c.mayAsk(b, c.resource); e != nil {
			return e
		} else if ok {
			action := strings.TrimPrefix(c.path, "/responses/"+c.resource)
			return c.forward(b, "/responses/"+url.PathEscape(c.resource)+action, "", buffer.NewMessage(0))
		}
	}
	return refusal(http.StatusNotFound, "Response with id '%s' not found.", clip(c.resource))
}

// storesResponses reports whether b does so for any of its models.
func (s *setup) storesResponses(b *backend) bool {
	for _, targets := range s.targets {
		for _, t := range targets {
			if t.backend == b && t.route("").storesResponses() {
				return true
			}
		}
	}
	return false
}

// pageLimit reads a list's limit parameter.
func (c *call) pageLimit(unset, most int) (int, *translate.Error) {
	text := c.http.QueryArgs().Peek("limit")
	if len(text) == 0 {
		return unset, nil
	}
	limit, err := strconv.Atoi(string(text))
	if err != nil || limit < 1 || limit > most {
		return 0, invalidParameter("limit", "limit must be a whole number from 1 to "+strconv.Itoa(most))
	}
	return limit, nil
}

func invalidParameter(name, message string) *translate.Error {
	return &translate.Error{Status: http.StatusBadRequest, Param: name, Message: message}
}
