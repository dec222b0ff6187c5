"""What the groups of lines share. Each public method is a line, and its docstring is its help."""
from .fabric import Fabric


class Lines:
    def __init__(self, fabric: Fabric) -> None:
        self.fabric, self.world, self.topology = fabric, fabric.world, fabric.topology

    def _set_links(self, links: str, **values: float) -> None:
        for port in self.topology.links(links):
            self.world.set(port, **values)

    def _set_ports(self, name: str, **values: object) -> None:
        ports = self.topology.ports(name)
        for port in ports:
            self.world.set(port, **values)
        self.fabric.publish(ports)
