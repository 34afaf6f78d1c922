package dev.flushpoint.agent.inspect;

import com.google.common.net.InetAddresses;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Lookup;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Reply;
import java.net.InetAddress;
import java.util.Collections;
import java.util.Hashtable;
import java.util.List;
import java.util.Optional;
import javax.naming.CommunicationException;
import javax.naming.NameNotFoundException;
import javax.naming.NamingException;
import javax.naming.directory.Attribute;
import javax.naming.directory.DirContext;
import javax.naming.directory.InitialDirContext;

/** Asks the cluster DNS at its ClusterIP for a Service's name, with no search path, cache or hosts file in between. */
final class NameLookup {
    private NameLookup() {}

    static Optional<Lookup> of(NodeInspectionSpec spec) {
        return Optional.ofNullable(spec.dnsServer())
                .map(InetAddress::ofLiteral)
                .filter(ProbePath::allowed)
                .map(server -> lookUp(server, spec));
    }

    private static Lookup lookUp(InetAddress server, NodeInspectionSpec spec) {
        Lookup own = ask(
                server,
                "%s.%s.svc.%s".formatted(spec.service().name(), spec.service().namespace(), spec.domain()));
        boolean wrongDomain = own.reply() != Reply.Found
                && ask(server, "kubernetes.default.svc." + spec.domain()).reply() == Reply.NotFound;
        return wrongDomain ? new Lookup(Reply.WrongDomain, List.of()) : own;
    }

    @SuppressWarnings({"JdkObsolete", "BanJNDI"}) // Only DNS records are read, and no object is looked up.
    static Lookup ask(InetAddress server, String name) {
        Hashtable<String, String> settings = new Hashtable<>();
        settings.put(DirContext.INITIAL_CONTEXT_FACTORY, "com.sun.jndi.dns.DnsContextFactory");
        settings.put(DirContext.PROVIDER_URL, "dns://" + InetAddresses.toUriString(server));
        settings.put("com.sun.jndi.dns.timeout.initial", "400");
        settings.put("com.sun.jndi.dns.timeout.retries", "2");
        try {
            DirContext dns = new InitialDirContext(settings);
            try {
                // Ask for the CNAME first, since an ExternalName's address would be resolved outside the cluster.
                for (String type : List.of("CNAME", "A", "AAAA")) {
                    Attribute records =
                            dns.getAttributes(name, new String[] {type}).get(type);
                    if (records != null) {
                        List<String> answers = Collections.list(records.getAll()).stream()
                                .map(String::valueOf)
                                .limit(5)
                                .toList();
                        return new Lookup(Reply.Found, answers);
                    }
                }
                return new Lookup(Reply.NotFound, List.of());
            } finally {
                dns.close();
            }
        } catch (NamingException e) {
            Reply reply = switch (e) {
                case NameNotFoundException _ -> Reply.NotFound;
                case CommunicationException _ -> Reply.NoAnswer;
                default -> Reply.Failed;
            };
            return new Lookup(reply, List.of());
        }
    }
}
