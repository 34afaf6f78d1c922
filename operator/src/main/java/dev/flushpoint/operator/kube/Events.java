package dev.flushpoint.operator.kube;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.Text;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.EventBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import jakarta.inject.Singleton;
import java.time.Clock;
import java.time.temporal.ChronoUnit;
import org.jboss.logging.Logger;

/** Writes Events. Each has a name made from its content, so that a retry or a new leader repeats none. */
@Singleton
public record Events(KubernetesClient client, Clock clock) {
    private static final Logger LOG = Logger.getLogger(Events.class);

    /** An Event's content. {@code key} distinguishes it from the object's other Events. */
    public record EventDraft(String key, boolean warning, String reason, String message) {}

    public void on(HasMetadata object, EventDraft draft) {
        ObjectMeta metadata = object.getMetadata();
        write(object.getApiVersion(), object.getKind(), metadata.getName(), metadata.getUid(), draft);
    }

    /** kubelet gives a Node's name as its UID, and that is what kubectl describe looks for. */
    public void onNode(String node, EventDraft draft) {
        write("v1", "Node", node, node, draft);
    }

    private void write(String apiVersion, String kind, String name, String uid, EventDraft draft) {
        String now = clock.instant().truncatedTo(ChronoUnit.SECONDS).toString();
        Event event = new EventBuilder()
                .withNewMetadata()
                .withNamespace("default")
                .withName(Names.withHash(name, uid + draft.key()))
                .endMetadata()
                .withNewInvolvedObject()
                .withApiVersion(apiVersion)
                .withKind(kind)
                .withName(name)
                .withUid(uid)
                .endInvolvedObject()
                .withType(draft.warning() ? "Warning" : "Normal")
                .withReason(draft.reason())
                .withMessage(Text.printable(draft.message()))
                .withNewSource("flushpoint", null)
                .withFirstTimestamp(now)
                .withLastTimestamp(now)
                .withCount(1)
                .build();
        try {
            client.resource(event).createOr(_ -> event);
        } catch (KubernetesClientException e) {
            LOG.warnf("%s: could not write the Event %s: %s", name, draft.reason(), e.getMessage());
        }
    }
}
