/** Ingresses and Gateway API routes: which one a URL selects, and which controller serves it. */
@NullMarked
package dev.flushpoint.diagnosis.route;

import org.jspecify.annotations.NullMarked;
