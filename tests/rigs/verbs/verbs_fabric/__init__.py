"""The launcher and the controls of the verbs-fabric rig."""
