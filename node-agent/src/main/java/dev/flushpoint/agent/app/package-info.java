/** Start-up: the CDI producers, and the health and metrics server. */
@NullMarked
package dev.flushpoint.agent.app;

import org.jspecify.annotations.NullMarked;
