//go:build libgit2

package gitstore

// As it starts, libgit2 has mbedTLS parse every root certificate on the machine, which takes about as long as all the
// rest of our start-up. Only git connects to remotes, so the function below takes the place of mbedTLS's own and
// leaves libgit2 trusting no host. A libgit2 that is built on another TLS library never calls it.

/*
int mbedtls_x509_crt_parse_file(void *chain, const char *path) { return 0; }
*/
import "C"
