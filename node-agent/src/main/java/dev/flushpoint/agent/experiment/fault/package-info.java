/** The interfaces that a kind of experiment implements. Each kind has a subpackage, which nothing here imports. */
@NullMarked
package dev.flushpoint.agent.experiment.fault;

import org.jspecify.annotations.NullMarked;
