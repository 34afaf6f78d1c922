/** What every reconciler needs from the API and the operator framework. */
@NullMarked
package dev.flushpoint.operator.kube;

import org.jspecify.annotations.NullMarked;
