package dev.flushpoint.operator.kube;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.operator.FakeApiServer;
import dev.flushpoint.operator.kube.Events.EventDraft;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.ObjectReference;
import java.time.Clock;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class EventsTest {
    private static final EventDraft DRAFT = new EventDraft("key", true, "RulesLost", "The rules were lost.");

    @AutoClose
    private final FakeApiServer server = new FakeApiServer();

    private final Events events = new Events(server.client, Clock.systemUTC());

    @Test
    void aNodesEventIsInTheDefaultNamespaceAndHasTheNodesNameAsItsUid() {
        events.onNode("a", DRAFT);
        assertThat(server.requests).containsExactly("POST /api/v1/namespaces/default/events");
        Event event = server.client.getKubernetesSerialization().unmarshal(server.posted.getFirst(), Event.class);
        assertThat(event.getInvolvedObject()).isEqualTo(new ObjectReference("v1", null, "Node", "a", null, null, "a"));
    }

    @Test
    void aServiceThatIsMissingOrHasAnInvalidNameGetsNoEvent() {
        events.onService(new ServiceRef("shop", "../web", null), List.of(DRAFT));
        events.onService(new ServiceRef("shop", "web", null), List.of(DRAFT));
        assertThat(server.requests).containsExactly("GET /api/v1/namespaces/shop/services/web");
    }
}
