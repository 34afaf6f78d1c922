package dev.flushpoint.operator.kube;

import io.fabric8.kubernetes.api.model.HasMetadata;

/** A reconciler that is given only an outline of each of its objects. */
public interface CachesOutlines<T extends HasMetadata> {
    OutlineStore<T> store();
}
