package dev.flushpoint.cli.view;

import dev.flushpoint.api.Text;
import dev.flushpoint.cli.base.ExitCode;
import java.io.StringWriter;
import java.time.Duration;
import java.util.List;
import javax.xml.stream.XMLOutputFactory;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamWriter;

/** Results as a JUnit file: Failed is a failure, and any other ending but Passed and Planned an error. */
public final class Junit {
    private Junit() {}

    /** One experiment or diagnosis. */
    public record Case(String kind, String name, ExitCode exit, String outcome, String summary, Duration time) {}

    public static String of(List<Case> cases) {
        StringWriter text = new StringWriter();
        try {
            XMLStreamWriter xml = XMLOutputFactory.newDefaultFactory().createXMLStreamWriter(text);
            xml.writeStartElement("testsuite");
            xml.writeAttribute("name", "flushpoint");
            xml.writeAttribute("tests", Integer.toString(cases.size()));
            xml.writeAttribute(
                    "failures",
                    Long.toString(cases.stream()
                            .filter(each -> each.exit == ExitCode.FAILED)
                            .count()));
            xml.writeAttribute(
                    "errors",
                    Long.toString(cases.stream()
                            .filter(each -> each.exit == ExitCode.OTHER)
                            .count()));
            for (Case each : cases) {
                xml.writeStartElement("testcase");
                xml.writeAttribute("classname", each.kind);
                xml.writeAttribute("name", Text.printable(each.name));
                xml.writeAttribute("time", Double.toString(each.time.toMillis() / 1e3));
                xml.writeStartElement(
                        each.exit == ExitCode.GOOD ? "system-out" : each.exit == ExitCode.FAILED ? "failure" : "error");
                if (each.exit != ExitCode.GOOD) {
                    xml.writeAttribute("message", each.outcome);
                }
                xml.writeCharacters(Text.printable(each.summary));
                xml.writeEndElement();
                xml.writeEndElement();
            }
            xml.writeEndDocument();
            xml.close();
        } catch (XMLStreamException e) {
            throw new IllegalStateException(e);
        }
        return text + "\n";
    }
}
