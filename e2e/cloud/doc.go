// Package cloud tests the proxy against stand-ins for Bedrock, Vertex and Azure, and
// compares what they are sent with what the vendors' SDKs send. It is apart from
// the other end-to-end tests because the clouds' libraries read the process's environment.
package cloud
