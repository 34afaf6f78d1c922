/** Collects a node's evidence for {@code kubectl flushpoint bundle}. It only reads. */
@NullMarked
package dev.flushpoint.agent.watch.bundle;

import org.jspecify.annotations.NullMarked;
