package dev.flushpoint.operator.kube;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.OwnerReference;

/** Builds owner references, so that deleting an experiment also deletes what was created for it. */
public final class Owners {
    private Owners() {}

    /** The metadata of a new object that the owner controls. */
    public static ObjectMetaBuilder child(HasMetadata owner, String name) {
        return new ObjectMetaBuilder().withName(name).withOwnerReferences(of(owner));
    }

    public static OwnerReference of(HasMetadata owner) {
        ObjectMeta metadata = owner.getMetadata();
        return new OwnerReference(
                owner.getApiVersion(), null, true, owner.getKind(), metadata.getName(), metadata.getUid());
    }
}
