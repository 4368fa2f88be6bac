// Preloaded into scripts whose mock upstreams take every request for a completion. It answers
// triglot's questions about the server with 404, as a server that has no such endpoints would.
const http = require('http');

const createServer = http.createServer;
http.createServer = (handler) =>
  createServer((request, response) => {
    if (request.headers['x-request-id'] === 'triglot-discovery') response.writeHead(404).end();
    else handler(request, response);
  });
