/**
 * Makes the API client from a kubeconfig, by kubectl's rules. fabric8 is given only an address and a namespace: its own
 * reading mixes contexts, skips fields and obeys variables that kubectl ignores.
 */
@NullMarked
package dev.flushpoint.cli.connection;

import org.jspecify.annotations.NullMarked;
